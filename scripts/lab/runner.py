# SPDX-License-Identifier: GPL-2.0
"""Boot one machine, supervise it, and report what happened."""
import json
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Optional, Sequence

from . import emulators, guest, host, kconfig, kernel, machines, series, source
from .scenarios import Scenario
from .verdict import END, PANIC, Status, Verdict, judge_boot, judge_tests

KEPT_RUNS = 200


@dataclass
class Run:
    scenario: Scenario
    # A shell script to run in place of the tests; "" for a prompt.
    job: Optional[str] = None
    copies: Sequence[Path] = ()
    mutation: Sequence[series.Patch] = ()
    echo: bool = True
    folder: Path = field(init=False)
    argv: list[str] = field(init=False)

    def prepare(self) -> None:
        machine = machines.find(self.scenario.machine)
        flags = self.scenario.flags
        if self.scenario.kunit:
            flags += " kunit.enable=1"
        if self.scenario.firmware:
            machine = replace(machine, firmware=self.scenario.firmware)
        host.need(*emulators.tools(machine))
        self.folder = new_folder(self.scenario.name)
        with host.locked(host.cache()):
            built = kernel.build(kconfig.ARCHES[machine.arch],
                                 self.scenario.kernel, self.mutation)
            shutil.copy(built.image, self.folder / "kernel")
            job = self.scenario.job if self.job is None else self.job
            guest.initramfs(built, self.folder, job, self.job is not None,
                            self.copies)
        self.argv = emulators.EMULATORS[machine.emulator](
            emulators.Boot(machine, flags, self.folder, self.job == ""))

    def capture(self) -> str:
        """Boot, and return what a job that has to succeed printed."""
        self.echo = False
        self.prepare()
        verdict = self.execute()
        if verdict.status:
            raise host.Error(f"{self.text('output')}{self.explain(verdict)}")
        return self.text("output")

    def text(self, name: str) -> str:
        data = host.read(self.folder / name) or b""
        return data.decode(errors="replace").replace("\r", "")

    def supervise(self) -> bool:
        """Run the emulator until the guest is done. False: it never was."""
        terminal = self.job == ""
        (self.folder / "output").touch()
        with (self.folder / "emulator").open("wb") as log:
            child = host.start(
                self.argv, cwd=self.folder, stderr=log,
                stdin=None if terminal else subprocess.DEVNULL,
                stdout=None if terminal else log)
        start = noted = time.monotonic()
        try:
            with (self.folder / "output").open("rb") as output:
                while True:
                    gone = child.poll() is not None
                    console, now = self.text("console"), time.monotonic()
                    if self.echo and (fresh := output.read()):
                        sys.stdout.buffer.write(fresh)
                        sys.stdout.buffer.flush()
                        noted = now
                    if gone or END.search(console):
                        return True
                    if PANIC.search(console):
                        time.sleep(1)       # for the backtrace
                        return True
                    if not terminal and now - start > self.scenario.timeout:
                        return False
                    if not terminal and now - noted > 60:
                        host.say(f"{self.scenario.name}: running for "
                                 f"{now - start:.0f} s")
                        noted = now
                    time.sleep(0.1)
        finally:
            host.stop(child)
            for path in self.folder.iterdir():
                if path.name not in ("console", "output", "emulator"):
                    path.unlink()

    def judge_kunit(self, verdict: Verdict) -> None:
        report = self.folder / "kunit.json"
        subprocess.run(
            [sys.executable, "-B", "tools/testing/kunit/kunit.py", "parse",
             f"--json={report}", self.folder / "console"],
            cwd=source.stock(), capture_output=True)
        groups = json.loads(host.read(report) or "{}").get("sub_groups", [])
        suites = {group["name"]: group["test_cases"] for group in groups}
        for suite in self.scenario.kunit:
            if not suites.get(suite):
                verdict.fail(Status.CUT_OFF, f"cut-off KTAP: no KUnit results "
                             f"for {suite}")
            for case in suites.get(suite, []):
                if case["status"] == "PASS":
                    verdict.passed += 1
                else:
                    name = f"kunit:{suite}.{case['name']}"
                    verdict.failed_cases.append(name)
                    verdict.fail(Status.FAILED, f"test failed: {name}")

    def execute(self) -> Verdict:
        verdict = Verdict()
        finished = self.supervise()
        console = self.text("console")
        judge_boot(console, not finished,
                   machines.find(self.scenario.machine).host_clock, verdict)
        if self.job is None and END.search(console):
            judge_tests(self.scenario, self.text("output"), console, verdict)
            if self.scenario.kunit:
                self.judge_kunit(verdict)
        return verdict

    def explain(self, verdict: Verdict) -> str:
        lines = [message for _, message in verdict.problems]
        if verdict.status == Status.RUNNER:
            lines.append(self.text("emulator").strip()[-500:])
        lines.append(f"log: {self.folder}/console (and output, beside it)")
        return "\n".join(lines)


def new_folder(name: str) -> Path:
    runs = host.cache() / "runs"
    runs.mkdir(exist_ok=True)
    for old in sorted(runs.iterdir())[:-KEPT_RUNS]:
        shutil.rmtree(old, ignore_errors=True)
    prefix = f"{time.strftime('%Y%m%d-%H%M%S')}-{name.replace('/', '-')}-"
    return Path(tempfile.mkdtemp(prefix=prefix, dir=runs))
