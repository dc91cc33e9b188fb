# SPDX-License-Identifier: GPL-2.0
"""Benchmark results, side by side. Emulated times are never shown."""
import json
from typing import Any, Optional

from . import host

FORMAT = 1
BAR = 40
TIME = "median us"

Result = dict[str, Any]
# By table title, then row name, then column.
Tables = dict[tuple[str, str, str], dict[str, dict[str, float]]]


def parse(data: bytes, name: str) -> Result:
    try:
        result: Result = json.loads(data)
        if result["format"] != FORMAT:
            raise host.Error(f"{name} has format {result['format']}, and this "
                             f"release reads {FORMAT}: use a later one")
        collect({name: result})
        return result
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise host.Error(f"{name} is not the output of `spectune-bench "
                         f"--json`: {error!r}") from None


def collect(results: dict[str, Result]) -> Tables:
    tables: Tables = {}
    for column, result in results.items():
        for row in result["rows"]:
            figures = {**row["events"], "instructions": row["instructions"]}
            if not result["emulated"] and row["median_ns"]:
                figures[TIME] = row["median_ns"] / 1000
            for figure, value in figures.items():
                if value is not None:
                    title = (row["feature"], figure, row["operation"])
                    rows = tables.setdefault(title, {})
                    rows.setdefault(row["name"], {})[column] = value
    return tables


def cell(value: Optional[float], figure: str) -> str:
    if value is None:
        return "-"
    return f"{value:.0f}" if figure == "instructions" else f"{value:.2f}"


def chart(rows: dict[str, dict[str, float]], width: int) -> list[str]:
    longest = max(max(row.values()) for row in rows.values())
    lines = [""]
    for name, row in rows.items():
        lines.append(name)
        lines += [f"{column:>{width}}  "
                  f"{'#' * round(BAR * value / longest):{BAR}}  {value:.2f}"
                  for column, value in row.items()]
    return lines


def compare(results: dict[str, Result]) -> str:
    lines = [f"{name}: Linux {r.get('kernel')} on {r.get('cpu')} "
             f"({r.get('platform')})" for name, r in results.items()]
    width = max(8, *map(len, results)) + 2
    for (feature, figure, operation), rows in collect(results).items():
        lines += ["", f"{f'{feature}: {figure} per {operation}':46}"
                  + "".join(f"{name:>{width}}" for name in results)]
        lines += [f"{name:46}" + "".join(
            f"{cell(row.get(column), figure):>{width}}" for column in results)
            for name, row in rows.items()]
        if figure == TIME:
            lines += chart(rows, width)
    return "\n".join(lines)
