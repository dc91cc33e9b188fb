# SPDX-License-Identifier: GPL-2.0
"""scripts/vm: each way to fail has its own status, and names the log."""
import sys

from support import Case, host
from lab import machines, runner, scenarios
from lab.verdict import Status

VM = ("scripts/vm", "--machine", "intel")


class Commands(Case):
    def test_text_files_and_status_get_through(self):
        file = self.tmp / "it's a $file"
        file.write_text("content\n")
        words = ["$(x)", "a  b", "'\"", "*", "é\n"]
        script = 'cat "$0"; printf "[%s]" "$@"; exit 42'
        text = self.run_(*VM, "--copy", file, "--", "sh", "-c", script,
                         file.name, *words, status=42)
        self.assertEqual(text, "content\n" + "".join(f"[{w}]" for w in words))

    def test_flags_and_no_network(self):
        text = self.run_(*VM, "--append", "mine=1", "--", "sh", "-c",
                         "cat /proc/cmdline /sys/bus/pci/devices/*/class")
        self.assertIn(" mine=1", text)
        self.assertNotIn("0x02", text)

    def test_panic(self):
        self.run_(*VM, "--append", "rdinit=/none", "--", "true", status=120,
                  says="/console")

    def test_warning(self):
        self.run_(*VM, "--", "insmod", "/spectune/warn_kmod.ko", status=121,
                  says="kernel warning: WARNING")

    def test_a_warning_that_the_console_does_not_show(self):
        self.run_(*VM, "--append", "quiet", "--", "insmod",
                  "/spectune/warn_kmod.ko", status=121, says="taint")

    def test_a_slow_nmi_fails_where_the_clock_counts_instructions(self):
        say = ("--", "sh", "-c", 'echo "<3>$1" >/dev/kmsg', "sh")
        slow = "INFO: NMI handler (f) took too long to run: 2.276 msecs"
        for machine in ("skylake", "intel-counting"):
            self.run_("scripts/vm", "--machine", machine, *say, slow,
                      status=121, says=slow)
        self.run_(*VM, *say, slow)
        self.run_(*VM, *say, "INFO: task f blocked", status=121, says="task f")

    def test_hang(self):
        self.run_(*VM, "--timeout", "2", "--", "sleep", "99", status=124,
                  says="hang:")

    def test_missing_tool(self):
        self.run_(sys.executable, *VM, "--", "true", env={"PATH": "/none"},
                  status=127, says="missing tool: qemu-system-x86_64")

    def test_a_broken_emulator(self):
        self.run_(*VM, "--", "true", status=125, says="no luck",
                  env=self.fake("qemu-system-x86_64", "echo no luck; exit 1"))

    def test_bad_arguments(self):
        self.run_(*VM, "--scenario", "x", status=125, says="unknown scenario")
        self.run_(*VM, "--copy", "/no/such", "--", "true", status=125,
                  says="no such file")

    def test_kvm_is_the_default_only_where_it_works(self):
        self.assertEqual(machines.default("x86_64") == "kvm",
                         machines.kvm_obstacle() is None)


class Ktap(Case):
    def judge(self, ktap, **declared):
        run = runner.Run(scenarios.Scenario(
            "ktap", tests=(f"printf '{ktap}'",), **declared), echo=False)
        run.prepare()
        return run.execute().status

    def test_cut_off(self):
        self.assertEqual(self.judge(r"1..2\nok 1 a\n"), Status.CUT_OFF)

    def test_no_plan(self):
        self.assertEqual(self.judge(r"ok 1 a\n"), Status.CUT_OFF)

    def test_failure(self):
        self.assertEqual(self.judge(r"1..1\nnot ok 1 a\n"), Status.FAILED)

    def test_only_declared_skips_pass(self):
        skip = r"1..1\nok 1 a # SKIP why\n"
        self.assertEqual(self.judge(skip), Status.SKIP)
        self.assertEqual(self.judge(r"1..0 # SKIP all\n"), Status.SKIP)
        self.assertEqual(self.judge(skip, skips=("printf:a",)), 0)

    def test_an_unexpected_pass(self):
        self.assertEqual(self.judge(r"1..1\nok 1 a\n", skips=("printf:a",)),
                         Status.FAILED)

    def test_a_bad_stanza(self):
        for text, says in (("tests = a\nflgas = b", "unknown key"),
                           ("tests = a\nmachine = b", "unknown machine"),
                           ("flags = a", "no tests")):
            (self.tmp / "scenarios").write_text(f"[x]\n{text}\n")
            with self.assertRaisesRegex(host.Error, says):
                scenarios.parse(self.tmp / "scenarios")
