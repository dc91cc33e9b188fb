# SPDX-License-Identifier: GPL-2.0
"""Register snapshots from outside, while the in-guest probes run."""
import dataclasses
import re
import sys

from support import Case
from lab.checks import snapshots
from lab.vm import runner, scenarios

# All but kvm_fastpath, which attaches a tracer inside KVM's window.
CASES = ("system_call", "fault", "irq_on_an_idle_cpu", "irq_in_user_mode",
         "irq_at_the_gate", "softirq", "kernel_thread", "kvm_exit",
         "kvm_exit_beside_a_guest", "kvm_guest_beside_an_irq")


class Snapshots(Case):
    def watch(self, *tests, machine="svm-parallel"):
        run = runner.Run(dataclasses.replace(
            scenarios.find("ht-probes"), name="snapshots", flags="nokaslr",
            machine=machine, skips=(), tests=tests)).prepare()
        run.argv += ["-qmp", f"unix:{self.tmp}/qmp,server=on,wait=off"]
        watcher = snapshots.Watcher(run.kernel.files() / "System.map",
                                    self.tmp / "qmp")
        watcher.start()
        verdict = run.execute()
        watcher.join(10)
        self.assertEqual(verdict.status, 0, run.explain(verdict))
        print(f"{watcher.snapshots} snapshots, {watcher.untrusted} with "
              f"untrusted code running, {watcher.violations.total()} "
              "violations", file=sys.stdout)
        return watcher

    def test_no_kernel_code_beside_untrusted_code(self):
        watcher = self.watch(*(
            f"PROBES=10000 ht_probe_test -r probe.{case}.sees_nothing"
            for case in CASES))
        self.assertEqual(dict(watcher.violations), {})
        self.assertGreater(watcher.untrusted, 500)
        self.check_windows({name.partition(".")[0]
                            for _, name in watcher.symbols})

    def check_windows(self, functions):
        """Each entry has an argument, and stands for some function."""
        lines = snapshots.WINDOWS.read_text().splitlines()
        for above, line in zip(lines, lines[1:]):
            if line and not line.startswith("#"):
                self.assertRegex(above, "^# ", f"{line} is not argued")
                matches = re.compile(line).fullmatch
                self.assertTrue(any(map(matches, functions)),
                                f"{line} matches nothing")

    def test_nor_when_the_cpus_take_turns(self):
        watcher = self.watch(*(
            f"PROBES=3000 ht_probe_test -r probe.{case}.sees_nothing"
            for case in CASES[:2]), machine="intel")
        self.assertEqual(dict(watcher.violations), {})
        self.assertGreater(watcher.untrusted, 20)

    def test_it_fires_with_protection_off(self):
        watcher = self.watch(*["ht_probe_test -t fires_when_off"] * 2)
        self.assertGreater(watcher.violations.total(), 10)
