# SPDX-License-Identifier: GPL-2.0
"""make edit and make refresh, on a copy of the project and a small tree."""
from pathlib import Path

from support import GIT, Case, small_tree, snapshot


class Worktree(Case):
    def setUp(self):
        super().setUp()
        self.project = self.checkout("a checkout")
        small_tree(self.tmp / "linux")
        self.run_("tar", "-cf", "linux.tar", "linux", cwd=self.tmp)
        self.patches = self.project / "patches/6.12"
        self.before = snapshot(self.patches)
        self.work = Path(self.do("edit").strip())

    def do(self, target, **options):
        return self.make(target, cwd=self.project, **options, env={
            "SPECTUNE_CACHE": str(self.tmp / "cache"),
            "SPECTUNE_SOURCE": str(self.tmp / "linux.tar")})

    def changed(self):
        now = snapshot(self.patches)
        return sorted(name[:9] for name in now.keys() | self.before.keys()
                      if now.get(name) != self.before.get(name))

    def test_a_round_trip_changes_nothing(self):
        self.do("refresh")
        self.assertEqual(self.changed(), [])

    def test_only_the_edited_patch_changes(self):
        # This moves the hunks of later patches in the same file.
        path = self.work / "arch/x86/kernel/process.c"
        path.write_text("/* new */\n" + path.read_text())
        self.do("refresh", status=2, says="commit or drop the changes")
        self.run_(*GIT, "commit", "-a", "--fixup", ":/SPEC_CTRL with inter",
                  cwd=self.work)
        self.do("refresh")
        self.assertEqual(self.changed(), ["ibpb/0001"])

    def test_neither_side_overwrites_the_other(self):
        with (self.patches / "series").open("a") as file:
            file.write("# a change\n")
        self.do("refresh", status=2, says="series has changed")
        self.run_(*GIT, "commit", "--allow-empty", "-m", "x", cwd=self.work)
        self.do("edit", status=2, says="both the series and")
