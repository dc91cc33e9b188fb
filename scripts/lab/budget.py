# SPDX-License-Identifier: GPL-2.0
"""What a task that uses nothing may pay, and what must not grow."""
from dataclasses import dataclass

from . import host, runner
from .results import Result
from .scenarios import Scenario

# All that the kernel allocates for each task and that the series touches.
CACHES = ("task_struct", "signal_cache", "mm_struct")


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


def task_bytes(kernel: str) -> int:
    files = " ".join(f"/sys/kernel/slab/{n}/object_size" for n in CACHES)
    boot = Scenario("bench", kernel=kernel, flags="slab_nomerge")
    return sum(map(int, runner.Run(boot, f"cat {files}").capture().split()))


def unused(stock: Result, ours: Result) -> list[Line]:
    call = (instructions(ours, "on: null system call")
            - instructions(stock, "off: null system call"))
    pipe = (instructions(ours, "unprotected")
            / instructions(stock, "unprotected"))
    return [Line("unused: instructions added to a system call", call, 8),
            Line("unused: % added to a pipe round trip", 100 * pipe - 100, 1),
            Line("unused: bytes added to a task",
                 task_bytes("patched") - task_bytes("stock"), 16)]


def growth(ours: Result) -> list[Line]:
    """What protection adds to a switch among 1,000, less that among 10."""
    def added(size: int, kind: str) -> float:
        return (instructions(ours, f"{size} protected, {kind}")
                - instructions(ours, f"{size} unprotected"))
    # The tick falls into a lap of 1,000 and not one of 10: allow for rounding.
    return [Line(f"10 to 1,000 processes, {kind}: growth",
                 added(1000, kind) - added(10, kind), 1)
            for kind in ("one domain", "domains of two", "a domain each")]
