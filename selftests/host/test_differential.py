# SPDX-License-Identifier: GPL-2.0
"""Whoever uses only the stock interface never gets less from our kernel.

Both kernels play the same seeded schedules, and count barriers at the WRMSR.
Nothing here uses the guest's judge: who is protected comes from each kernel's
own PR_GET_SPECULATION_CTRL.
"""
import sys
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from support import Case
from lab.vm import runner
from lab.vm.scenarios import Scenario

SEEDS = 8


class Step(NamedTuple):
    """A line of ibpb_replay_tool. The last four count barriers by CPU."""
    seed: int
    actor: int
    op: str
    arg: int
    cpu: int
    result: int
    protected_before: int
    protected_after: int
    before0: int
    before1: int
    during0: int
    during1: int


@dataclass(frozen=True)
class Stretch:
    """User code that ran on a CPU just before a step's call, or just after."""
    step: int
    space: int
    protected: bool
    # Barriers on this CPU since the stretch before it.
    barriers: int = field(compare=False)
    # Those are the call's own, and not a task switch's.
    in_call: bool
    # It kept running while others took steps, so nothing came in its way.
    spun: bool

    def conflicts(self, later):
        return self.space != later.space and (
            self.protected or (later.protected and not later.spun))


def timelines(steps):
    """For one schedule, each CPU's stretches in order."""
    cpus, unclaimed, spinner = ([], []), [0, 0], None
    spaces = {0: -1}
    for i, step in enumerate(steps):
        spun = spinner == step.actor
        if spun or step.op == "spin":
            spinner = None if spun else step.actor
        for after, counts, protected in (
                (False, (step.before0, step.before1), step.protected_before),
                (True, (step.during0, step.during1), step.protected_after)):
            if after and step.op == "exec":
                spaces[step.actor] = i
            unclaimed = [a + b for a, b in zip(unclaimed, counts)]
            cpus[step.cpu].append(Stretch(
                i, spaces[step.actor], bool(protected), unclaimed[step.cpu],
                after and step.op in ("prctl", "seccomp"), spun))
            unclaimed[step.cpu] = 0
        if step.op in ("fork", "thread"):
            spaces[step.arg] = i if step.op == "fork" else spaces[step.actor]
    return cpus


def exposed(timeline, at):
    """The stretches that no barrier keeps from the one at that index."""
    for i in reversed(range(at)):
        if timeline[i + 1].barriers:
            return
        yield timeline[i]


def compare(stock, ours):
    """How many barriers stock needs on one CPU, and the steps where ours
    lacks one. Ours may come earlier, if it parts the same stretches."""
    needed, lost = 0, []
    for at, stretch in enumerate(stock):
        if not stretch.barriers:
            continue
        if stretch.in_call:
            needed += 1
            if not ours[at].barriers:
                lost.append(stretch.step)
        elif at and any(earlier.conflicts(stretch) for earlier in
                        (stock[at - 1], *exposed(stock, at - 1))):
            needed += 1
            if any(x.conflicts(stretch) for x in exposed(ours, at)):
                lost.append(stretch.step)
    return needed, lost


def missed(timeline):
    """The steps at which a conflict got through."""
    return [stretch.step for at, stretch in enumerate(timeline)
            if any(x.conflicts(stretch) for x in exposed(timeline, at))]


def parse(text):
    """Timelines by seed and CPU, and all else that the steps saw."""
    steps = [Step(*(word if word.isalpha() else int(word)
                    for word in line.split()[1:]))
             for line in text.splitlines() if line.startswith("step ")]
    return {(seed, cpu): timeline
            for seed, script in groupby(steps, lambda step: step.seed)
            for cpu, timeline in enumerate(timelines(list(script)))
            }, [step[:-4] for step in steps]


class Differential(Case):
    def replay(self, kernel, flags, modes):
        boot = Scenario("differential", kernel=kernel, flags=flags)
        text = runner.capture(boot, f"SEEDS={SEEDS} ibpb_replay_tool")
        self.assertRegex(text, f"^modes .*{modes}")
        return parse(text)

    def check(self, stock_kernel, kernel, flags):
        stock, stock_saw = self.replay(stock_kernel, flags, "absent")
        self.assertEqual(len(stock), 2 * SEEDS)
        # The schedules reach stock's gaps, and this comparison can see them.
        gaps = sum(len(missed(timeline)) for timeline in stock.values())
        self.assertGreater(gaps, 0)

        for switch, modes in (("on", "in use"), ("off", "off")):
            ours, saw = self.replay(kernel, f"{flags} ibpb_mode={switch}",
                                    modes)
            self.assertEqual(saw, stock_saw)
            total = 0
            for (seed, cpu), timeline in stock.items():
                where = f"ibpb_mode={switch}, SEED={seed}, CPU {cpu}"
                needed, lost = compare(timeline, ours[seed, cpu])
                self.assertEqual(lost, [], f"stock has more: {where}")
                self.assertEqual(missed(ours[seed, cpu]), [], where)
                total += needed
            self.assertGreater(total, len(saw) / 10)
            print(f"{flags} ibpb_mode={switch}: {len(saw)} steps; all {total} "
                  f"barriers that stock needs; stock is exposed {gaps} times",
                  file=sys.stderr)

    def test_the_prctl(self):
        self.check("small-stock", "small", "spectre_v2_user=prctl")

    def test_seccomp(self):
        self.check("stock", "patched", "spectre_v2_user=seccomp")


class Comparison(Case):
    """The comparison itself, on a schedule whose barriers are made up."""
    SCHEDULE = ("0 fork 1 0 0 0 0", "1 prctl 4 0 0 0 1", "1 prctl 4 0 0 1 1",
                "0 other 0 0 0 0 0", "1 other 0 0 0 1 1")
    STOCK = ((0, 0), (0, 1), (0, 1), (0, 0), (1, 0))

    def timeline(self, counts):
        return parse("".join(
            f"step 1 {step} {before} 0 {during} 0\n"
            for step, (before, during) in zip(self.SCHEDULE, counts)))[0][1, 0]

    def test_it_sees_a_gap(self):
        self.assertEqual(set(missed(self.timeline(self.STOCK))), {3})

    def test_it_sees_each_lost_barrier(self):
        stock = self.timeline(self.STOCK)
        self.assertEqual(compare(stock, stock), (3, []))
        for step in (1, 2, 4):
            fewer = [*self.STOCK[:step], (0, 0), *self.STOCK[step + 1:]]
            self.assertEqual(compare(stock, self.timeline(fewer)), (3, [step]))
