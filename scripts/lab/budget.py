# SPDX-License-Identifier: GPL-2.0
"""What a task that uses nothing may pay, and what must not grow."""
from dataclasses import dataclass, replace

from . import host, results, runner
from .results import Result
from .scenarios import Scenario

# All that the kernel allocates for each task and that the series touches.
CACHES = ("task_struct", "signal_cache", "mm_struct")
PAIRS = 8


@dataclass(frozen=True)
class Line:
    what: str
    value: float
    limit: float

    def __str__(self) -> str:
        return (f"{self.what:58}{self.value:8.2f}{self.limit:8.2f}"
                + "  OVER" * (self.value > self.limit))


def instructions(result: Result, name: str) -> float:
    for row in result["rows"]:
        if row["name"] == name and row["instructions"]:
            return float(row["instructions"])
    raise host.Error(f"no instructions were counted for '{name}'")


def unused_costs(boot: Scenario) -> tuple[int, float]:
    """Bytes per task, and instructions per pipe round trip.

    The search for a process's PCID takes longer in some slots than in others,
    so take the cheapest of several pairs of processes.
    """
    files = " ".join(f"/sys/kernel/slab/{n}/object_size" for n in CACHES)
    job = f"cat {files}" + PAIRS * (
        "; echo ====; spectune-bench --json --samples 1 ibpb")
    boot = replace(boot, flags=f"{boot.flags} slab_nomerge")
    sizes, *runs = runner.Run(boot, job).capture().split("====")
    return sum(map(int, sizes.split())), min(
        instructions(results.parse(run.encode(), "a run"), "unprotected")
        for run in runs)


def unused(boot: Scenario, stock: Result, ours: Result) -> list[Line]:
    call = (instructions(ours, "on: null system call")
            - instructions(stock, "off: null system call"))
    stock_size, stock_pipe = unused_costs(replace(boot, kernel="stock"))
    size, pipe = unused_costs(boot)
    return [Line("unused: instructions added to a system call", call, 8),
            Line(f"unused: % added to a pipe round trip ({stock_pipe:.0f} to "
                 f"{pipe:.0f})", 100 * pipe / stock_pipe - 100, 1),
            Line("unused: bytes added to a task", size - stock_size, 16)]


def growth(ours: Result) -> list[Line]:
    """What protection adds to a switch among 1,000, less that among 10."""
    def added(size: int, kind: str) -> float:
        return (instructions(ours, f"{size} protected, {kind}")
                - instructions(ours, f"{size} unprotected"))
    # The caller's own few instructions are spread over 10 switches, or 1,000.
    return [Line(f"10 to 1,000 processes, {kind}: growth",
                 added(1000, kind) - added(10, kind), 1)
            for kind in ("one domain", "domains of two", "a domain each")]
