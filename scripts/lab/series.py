# SPDX-License-Identifier: GPL-2.0
"""The patch series, and what it does to a tree, worked out in memory."""
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional, Sequence

from . import host

VERSION = "6.12"
FOLDER = host.ROOT / "patches" / VERSION

# A file's path in the tree, and its content. None: there is no such file.
Files = dict[str, Optional[bytes]]


@dataclass(frozen=True)
class Patch:
    name: str
    text: bytes

    @property
    def feature(self) -> str:
        return self.name.split("/")[0]

    @property
    def paths(self) -> list[str]:
        found = re.findall(rb"^diff --git a/(\S+) ", self.text, re.M)
        return [path.decode() for path in found]


class Conflict(host.Error):
    def __init__(self, patch: Patch, report: str) -> None:
        path, lines = "", []
        for line in report.splitlines():
            if line.startswith("patching file "):
                path = line.removeprefix("patching file ")
            elif "FAILED at" in line:
                lines.append(f"{path}: {line}")
            elif match := re.search(r"would create the file (\S+),", line):
                lines.append(f"{match[1]}: already exists")
            elif "not deleting" in line.lower():
                lines.append(line)
            elif line.startswith("|--- a/"):
                lines.append(f"{line[7:]}: no such file")
        super().__init__(f"conflict in {patch.name}:\n  "
                         + "\n  ".join(lines or [report]))
        self.patch = patch


def load() -> list[Patch]:
    lines = (FOLDER / "series").read_text().splitlines()
    names = [line.split("#")[0].strip() for line in lines]
    return [Patch(n, (FOLDER / n).read_bytes()) for n in names if n]


def features(patches: Sequence[Patch]) -> list[str]:
    return list(dict.fromkeys(patch.feature for patch in patches))


def select(patches: Sequence[Patch], wanted: str) -> list[Patch]:
    """The patches of the features named in `wanted`; all if it is empty."""
    known = features(patches)
    names = wanted.replace(",", " ").split() or known
    for name in names:
        if name not in known:
            raise host.Error(f"unknown feature {name!r}; "
                             f"choose from: {' '.join(known)}")
    return [patch for patch in patches if patch.feature in names]


def result(tree: Path, patches: Sequence[Patch],
           reverse: bool = False) -> Files:
    """The files that the patches touch, as they would be. No fuzz."""
    host.need("patch")
    paths = sorted({path for patch in patches for path in patch.paths})
    argv = ["patch", "-p1", "--fuzz=0", "--force", "--reject-file=-",
            "--no-backup-if-mismatch", "--binary"] + ["--reverse"] * reverse
    with tempfile.TemporaryDirectory() as folder:
        stage = Path(folder)
        for path in paths:
            host.update(stage / path, host.read(tree / path))
        for patch in reversed(patches) if reverse else patches:
            done = subprocess.run(argv, cwd=stage, input=patch.text,
                                  env=host.environment(), capture_output=True)
            if done.returncode:
                report = (done.stdout + done.stderr).decode(errors="replace")
                raise Conflict(patch, report)
        return {path: host.read(stage / path) for path in paths}


def fits(tree: Path, patches: Sequence[Patch], reverse: bool = False) -> bool:
    try:
        result(tree, patches, reverse)
    except Conflict:
        return False
    return True
