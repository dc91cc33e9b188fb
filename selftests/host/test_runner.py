# SPDX-License-Identifier: GPL-2.0
"""scripts/vm: each way to fail has its own status, and names the log."""
import os
import subprocess
import sys

from support import ENVIRONMENT, ROOT, Case
from lab.vm import machines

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

    def test_a_folder_keeps_its_names_and_modes(self):
        folder = self.tmp / "a folder"
        (folder / "empty").mkdir(parents=True)
        (folder / "${HOME}\n#").write_text("#!/bin/sh\necho ran\n")
        (folder / "${HOME}\n#").chmod(0o750)
        self.assertEqual(
            self.run_(*VM, "--copy", folder, "--", "sh", "-c",
                      "cd a*; ./$\\{*; stat -c '%a %F' $\\{*; ls -d e*"),
            "ran\n750 regular file\nempty\n")

    def test_three_streams_of_any_bytes(self):
        data = bytes(range(256)) * 8
        for machine, sent in (("intel", data * 50), ("skylake", data),
                              ("a72", data)):
            done = subprocess.run(
                ["scripts/vm", "--machine", machine, "--", "sh", "-c",
                 "cat /dev/stdin >/dev/stdout; echo why >/dev/stderr; "
                 "sleep 99 & kill $$"], input=sent, capture_output=True,
                cwd=ROOT, env=ENVIRONMENT)
            self.assertEqual(done.returncode, 143, done.stderr)
            self.assertEqual(done.stdout, sent)
            self.assertRegex(done.stderr, rb"\A(spectune: .*\n)*why\n\Z")

    def test_input_that_never_ends_and_output_that_nobody_reads(self):
        never, kept = os.pipe()
        gone, output = os.pipe()
        os.close(gone)
        for command, status in (("true", 0), ("yes", 141)):
            self.assertEqual(
                subprocess.call([*VM, "--", command], stdin=never,
                                stdout=output, cwd=ROOT), status)
        for fd in (never, kept, output):
            os.close(fd)

    def test_what_programs_expect_of_dev(self):
        self.run_(*VM, "--", "sh", "-ec", "test -d /dev/fd/; test ! -t 1; "
                  "as_user_tool sh -ec 'echo >/dev/shm/x; : <>/dev/ptmx; "
                  "echo >/dev/null; head -c 1 /dev/zero /dev/urandom'; "
                  "exec 3<>/dev/ptmx; test -c /dev/pts/0")
        self.run_(*VM, "--", "no-such-program", status=127, says="not found")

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
        self.run_(sys.executable, "-B", *VM, "--", "true", status=127,
                  env={"PATH": "/none"},
                  says="missing tool: qemu-system-x86_64")

    def test_a_broken_emulator(self):
        self.run_(*VM, "--", "true", status=125, says="no luck",
                  env=self.fake("qemu-system-x86_64", "echo no luck; exit 1"))

    def test_bad_arguments(self):
        self.run_(*VM, "--scenario", "x", status=125, says="unknown scenario")
        with (self.tmp / "huge").open("wb") as file:
            file.truncate(1 << 30)
        self.run_(*VM, "--copy", self.tmp / "huge", "--", "true", status=125,
                  says="too large")
        self.run_(*VM, "--copy", "/no/such", "--", "true", status=125,
                  says="no such file")

    def test_kvm_is_the_default_only_where_it_works(self):
        self.assertEqual(machines.default("x86_64") == "kvm",
                         machines.kvm_obstacle() is None)
