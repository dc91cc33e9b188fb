# SPDX-License-Identifier: GPL-2.0
"""What patches would do to a tree, worked out on copies. Never with fuzz."""
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Optional, Sequence

from .. import host
from .diffs import Diff
from .series import Patch

# A file's path in the tree, and its content. None: there is no such file.
Files = dict[str, Optional[bytes]]
# The changes to one file, in order, each with the patch that it is from.
Steps = list[tuple[Patch, Diff]]


class Conflict(host.Error):
    def __init__(self, patch: Patch, path: str, causes: list[str]) -> None:
        super().__init__(f"conflict in {patch.name}:" + "".join(
            f"\n  {path}: {cause}" for cause in causes))
        self.patch = patch


def patched(data: Optional[bytes], patch: Patch,
            diff: Diff) -> Optional[bytes]:
    if diff.creates != (data is None):
        raise Conflict(patch, diff.path, [
            "no such file" if data is None else "already exists; if it is "
            "left over from these patches, delete it"])
    host.need("patch")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "file")
        file.write_bytes(data or b"")
        done = subprocess.run(
            ["patch", "--fuzz=0", "--force", "--reject-file=-", "--binary",
             "--no-backup-if-mismatch", "--unified", file],
            input=os.fsencode("\n".join([*diff.hunks, ""])),
            env=host.environment(), capture_output=True)
        result = host.read(file) or b""
    if done.returncode:
        report = os.fsdecode(done.stdout + done.stderr).splitlines()
        raise Conflict(patch, diff.path,
                       [line for line in report if "FAILED at" in line]
                       or report)
    if diff.deletes and result:
        raise Conflict(patch, diff.path, ["is to be deleted, but has edits"])
    return None if diff.deletes else result


def by_file(patches: Sequence[Patch]) -> dict[str, Steps]:
    steps: dict[str, Steps] = {}
    for patch in patches:
        for diff in patch.diffs:
            steps.setdefault(diff.path, []).append((patch, diff))
    return steps


def walk(data: Optional[bytes], steps: Steps) -> Optional[bytes]:
    for patch, diff in steps:
        data = patched(data, patch, diff)
    return data


def result(tree: Path, patches: Sequence[Patch]) -> Files:
    """The files that the patches touch, with the patches in."""
    return {path: walk(host.read(tree / path), steps)
            for path, steps in by_file(patches).items()}


def taken_out(data: Optional[bytes], steps: Steps) -> Optional[bytes]:
    """A file without these changes. It may have lost them already, since
    `git reset --hard` and `git clean` each restore only some of the files."""
    try:
        return walk(data, [(patch, diff.reverse())
                           for patch, diff in reversed(steps)])
    except Conflict as conflict:
        try:
            walk(data, steps)
        except Conflict:
            raise conflict from None
    return data


def without(tree: Path, patches: Sequence[Patch]) -> Files:
    """The files that the patches touch, with the patches out."""
    return {path: taken_out(host.read(tree / path), steps)
            for path, steps in by_file(patches).items()}


def held(tree: Path, patches: Sequence[Patch]) -> dict[str, Optional[bool]]:
    """Whether each file holds the patches. None: it is edited too much."""
    found: dict[str, Optional[bool]] = {}
    for path, steps in by_file(patches).items():
        data = host.read(tree / path)
        try:
            found[path] = taken_out(data, steps) != data
        except Conflict:
            found[path] = None
    return found
