# SPDX-License-Identifier: GPL-2.0
"""The rooms of scripts/lab, and the one list of features."""
import re
import shutil

from support import ROOT, Case, series, small_tree, snapshot
from lab.build import features

ROOMS = ("queue", "build", "vm", "checks")


class Layout(Case):
    def test_each_room_uses_only_those_before_it(self):
        for index, room in enumerate(ROOMS):
            used = {name for path in (ROOT / "scripts/lab" / room).glob("*.py")
                    for name in re.findall(r"^from \.\.(\w+)",
                                           path.read_text(), re.M)}
            self.assertLessEqual(used, set(ROOMS[:index]), room)
            self.assertEqual(bool(used), index > 0)

    def test_patching_needs_only_the_queue_and_writes_only_the_tree(self):
        project = self.checkout("project")
        for room in ROOMS[1:]:
            shutil.rmtree(project / "scripts/lab" / room)
        tree = small_tree(self.tmp / "linux")
        before = snapshot(self.tmp, ("linux",))
        self.make("apply", f"KDIR={tree}", cwd=project, says="applied:", env={
            "PYTHONDONTWRITEBYTECODE": "", **dict.fromkeys(
                ("XDG_CACHE_HOME", "XDG_DATA_HOME", "SPECTUNE_CACHE"),
                str(self.tmp / "unused"))})
        self.assertEqual(snapshot(self.tmp, ("linux",)), before)

    def test_each_feature_is_in_its_four_places(self):
        names = [feature.name for feature in features.ALL]
        self.assertEqual(series.features(series.load()), names)
        for name in names:
            for path in (f"module/{name}.c", f"selftests/{name}/scenarios",
                         f"Documentation/{name}.rst"):
                self.assertTrue((ROOT / path).exists(), path)
