# SPDX-License-Identifier: GPL-2.0
"""Judge a boot by its console, and a scenario by its tests' KTAP."""
import enum
import re
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from .scenarios import MARK, Scenario

END = re.compile(r"spectune-vm: exit (\d+) taint (\d+) end")
PANIC = re.compile(r"Kernel panic.*")
ALARM = re.compile(
    r"^(?:\[[ \d.]+\] )?((?:WARNING:|BUG:|Oops|Call [Tt]race:|INFO: |"
    r"rcu: INFO:|watchdog: BUG|kernel BUG|unchecked MSR|UBSAN:).*)", re.M)
# Over 1 ms. By the host's clock, that only shows that the host was busy.
SLOW_NMI = re.compile(r"INFO: NMI handler .* took too long to run: .* msecs")
# An out-of-tree module, an unsigned module, and KUnit.
HARMLESS_TAINT = 1 << 12 | 1 << 13 | 1 << 18


class Status(enum.IntEnum):
    """Exit statuses of scripts/vm, other than the guest's own."""
    FAILED = 1
    PANIC = 120
    WARNING = 121
    CUT_OFF = 122
    SKIP = 123
    HANG = 124
    RUNNER = 125


@dataclass
class Verdict:
    passed: int = 0
    failed_cases: list[str] = field(default_factory=list)
    problems: list[tuple[Status, str]] = field(default_factory=list)
    guest_status: int = 0

    def fail(self, status: Status, message: str) -> None:
        self.problems.append((status, message))

    @property
    def status(self) -> int:
        return self.problems[0][0] if self.problems else self.guest_status


def judge_boot(console: str, timed_out: bool, host_clock: bool,
               verdict: Verdict) -> None:
    if host_clock:
        console = SLOW_NMI.sub("", console)
    end, alarm = END.search(console), ALARM.search(console)
    if panic := PANIC.search(console):
        verdict.fail(Status.PANIC, f"panic: {panic[0].strip()}")
    elif alarm:
        verdict.fail(Status.WARNING, f"kernel warning: {alarm[1].strip()}")
    elif not end and timed_out:
        verdict.fail(Status.HANG, "hang: the guest did not finish in time")
    elif not end:
        verdict.fail(Status.RUNNER, "the emulator stopped before the guest "
                     "had finished")
    elif int(end[2]) & ~HARMLESS_TAINT:
        verdict.fail(Status.WARNING, f"kernel warning: taint is {end[2]}")
    else:
        verdict.guest_status = int(end[1])


def outcomes(test: str, text: str, verdict: Verdict) -> dict[str, str]:
    """One program's cases, each as pass, fail or skip."""
    program = next(word for word in test.split() if "=" not in word)
    plan = re.search(r"^1\.\.(\d+)( # SKIP)?", text, re.M)
    lines = re.findall(r"^(ok|not ok) \d+ (.*?) *(?:# *(SKIP|XFAIL).*)?$",
                       text, re.M)
    status = re.search(rf"{MARK} status (\d+)", text)
    if not (plan and status) or int(plan[1]) != len(lines):
        verdict.fail(Status.CUT_OFF, f"cut-off KTAP: {program} gave "
                     f"{len(lines)} results of {plan[1] if plan else '?'}")
    cases: dict[str, str] = {}
    for number, (ok, name, directive) in enumerate(lines, 1):
        key = f"{program}:{name}"
        cases[f"{key}#{number}" if key in cases or not name else key] = (
            "fail" if ok != "ok" else "skip" if directive else "pass")
    if plan and not lines and plan[1] == "0":
        cases[f"{program}:all"] = "skip"
    elif status and status[1] != "0" and "fail" not in cases.values():
        if status[1] != "4" or "skip" not in cases.values():
            cases[f"{program}:exit-status-{status[1]}"] = "fail"
    return cases


def judge_tests(scenario: Scenario, output: str, console: str,
                verdict: Verdict) -> None:
    texts = output.split(f"{MARK} run ")[1:]
    texts += [""] * (len(scenario.tests) - len(texts))
    cases = [case for test, text in zip(scenario.tests, texts)
             for case in outcomes(test, text, verdict).items()]
    declared = dict.fromkeys(scenario.skips, "skip")
    declared.update(dict.fromkeys(scenario.fails, "fail"))
    for name, got in cases:
        want = next((outcome for pattern, outcome in declared.items()
                     if fnmatchcase(name, pattern)), "pass")
        if got == want:
            verdict.passed += got != "skip"
        elif got == "skip":
            verdict.fail(Status.SKIP, f"undeclared skip: {name}")
        elif got == "fail":
            verdict.failed_cases.append(name)
            verdict.fail(Status.FAILED, f"test failed: {name}")
        else:
            verdict.fail(Status.FAILED, f"unexpected pass: {name}")
    for pattern in declared:
        if not any(fnmatchcase(name, pattern) for name, _ in cases):
            verdict.fail(Status.FAILED, f"no test matches {pattern}")
    for pattern in scenario.expect:
        if not re.search(pattern, console + output, re.M):
            verdict.fail(Status.FAILED, f"never printed: {pattern}")
