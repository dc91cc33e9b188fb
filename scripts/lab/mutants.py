# SPDX-License-Identifier: GPL-2.0
"""Mutants: selftests/*/mutants/*.patch, to go on top of the series.

Above its diff, each says which Scenario to boot, which test to Run there, and
how it then Fails, as a shell pattern for the runner's message.
"""
import re
from dataclasses import dataclass, replace

from . import host, scenarios, series

TIMEOUT = 180


@dataclass(frozen=True)
class Mutant:
    patch: series.Patch
    scenario: scenarios.Scenario
    fails: str


def load() -> dict[str, Mutant]:
    found = {}
    for path in sorted(host.ROOT.glob("selftests/*/mutants/*.patch")):
        name = f"{path.parents[1].name}/{path.stem}"
        fields = dict(re.findall(r"^(Scenario|Run|Fails): (.*)",
                                 path.read_text(), re.M))
        if len(fields) != 3:
            raise host.Error(f"{path} needs Scenario:, Run: and Fails: lines")
        base, run = scenarios.find(fields["Scenario"]), fields["Run"]
        scenario = replace(base, name="mutant", skips=(), expect=(),
                           timeout=60 if fields["Fails"][:4] == "hang"
                           else TIMEOUT,
                           tests=() if run == "kunit" else (run,),
                           kunit=base.kunit if run == "kunit" else ())
        found[name] = Mutant(series.Patch(name, path.read_bytes()), scenario,
                             fields["Fails"])
    return found
