# SPDX-License-Identifier: GPL-2.0
"""Model-check kernel-entry protection, and each broken variant of it."""
import shutil

from support import ROOT, Case
from lab import mutants, series, source

VIOLATION, DEADLOCK = "pan:1: assertion violated", "pan:1: invalid end state"


class Model(Case):
    def check(self, variant, says):
        shutil.copy(ROOT / "selftests/ht-protect/protocol.pml", self.tmp)
        self.run_("spin", f"-DBREAK={variant}", "-a", "protocol.pml",
                  cwd=self.tmp)
        self.run_("gcc", "-w", "-DSAFETY", "-o", "pan", "pan.c", cwd=self.tmp)
        return self.run_("./pan", "-m1000000", "-n", cwd=self.tmp, says=says)

    def test_the_protocol_holds(self):
        report = self.check(0, "errors: 0")
        self.assertNotRegex(report, "too small|not completed")

    def test_each_broken_variant_fails(self):
        for variant, says in (
                ("NO_ACK", VIOLATION), ("LATE_CLAIM", "errors: 1"),
                ("SPLIT_COMMIT", VIOLATION), ("NO_KICK", DEADLOCK),
                ("IRQS_OFF", DEADLOCK), ("NO_VERW", VIOLATION),
                ("NO_DIRTY", VIOLATION), ("SHARED_DIRTY", VIOLATION)):
            with self.subTest(variant):
                self.check(variant, says)

    def test_every_mutant_of_the_real_code_still_applies(self):
        stock, patches = source.stock(), series.load()
        found = mutants.load()
        self.assertTrue(found)
        for mutant in found.values():
            series.result(stock, [*patches, mutant.patch])
