# SPDX-License-Identifier: GPL-2.0
"""A user's kernel tree, changed all at once or not at all.

.spectune/applied holds the patches in the tree, so that any later release
can take them out. .spectune/undo holds the old content of the files that are
being changed, for as long as that takes. Documentation/patching.rst has both
formats.
"""
import base64
import contextlib
import json
import os
import re
import signal
from pathlib import Path
from typing import Any, Optional, Sequence

from . import host, series

FORMAT = 1
RECORD = ".spectune/applied"
UNDO = ".spectune/undo"


def find(text: str) -> Path:
    """The Linux tree that a user named, if the series is for its version."""
    if not text:
        raise host.Error("name your kernel tree: KDIR=path")
    path = Path(os.path.expanduser(text)).resolve()
    if not path.is_dir():
        raise host.Error(f"{text}: no such folder")
    makefile = (host.read(path / "Makefile") or b"").decode(errors="replace")
    numbers = re.findall(r"^(?:VERSION|PATCHLEVEL) = (\d+)", makefile, re.M)
    if len(numbers) != 2 or not (path / "kernel/fork.c").exists():
        raise host.Error(f"{text} is not the top of a Linux source tree")
    if ".".join(numbers) != series.VERSION:
        raise host.Error(f"{text} is Linux {'.'.join(numbers)}, but the "
                         f"patches are for {series.VERSION}")
    return path


def _pack(key: str, content: object) -> bytes:
    return json.dumps({"format": FORMAT, key: content}, indent=1).encode()


def _unpack(path: Path, key: str) -> Any:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise host.Error(f"{path} has format {stored['format']}: use the "
                             "spectune release that wrote it, or a later one")
        return stored[key]
    except (ValueError, KeyError, TypeError) as error:
        raise host.Error(f"{path} is damaged: {error!r}") from None


def applied(tree: Path) -> list[series.Patch]:
    if not (tree / RECORD).exists():
        return []
    return [series.Patch(entry["name"], entry["text"].encode())
            for entry in _unpack(tree / RECORD, "patches")]


def _put(tree: Path, name: str, data: Optional[bytes],
         mode: Optional[int] = None) -> None:
    path = (tree / name).resolve()
    if data is not None:
        if host.read(path) != data:
            old = path.stat().st_mode if path.exists() else 0o644
            host.replace(path, data, mode or old)
        return
    path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):
        os.removedirs(path.parent)


def unfinished(tree: Path) -> bool:
    return (tree / UNDO).exists()


def roll_back(tree: Path) -> None:
    for name, old in _unpack(tree / UNDO, "files").items():
        if old:
            _put(tree, name, base64.b64decode(old["data"]), old["mode"])
        else:
            _put(tree, name, None)
    _put(tree, UNDO, None)


def change(tree: Path, files: series.Files,
           patches: Sequence[series.Patch]) -> None:
    """Write `files`, and record that the tree now holds `patches`."""
    entries = [{"name": p.name, "text": p.text.decode()} for p in patches]
    files = {**files, RECORD: _pack("patches", entries) if patches else None}
    undo: dict[str, object] = {}
    for name in files:
        data = host.read(tree / name)
        undo[name] = None if data is None else {
            "data": base64.b64encode(data).decode(),
            "mode": (tree / name).stat().st_mode}

    # Signals wait, so that none can cut the roll-back short. They stay
    # blocked once the change is complete: it is too late to interrupt it.
    signal.pthread_sigmask(signal.SIG_BLOCK, host.STOP_SIGNALS)
    try:
        _put(tree, UNDO, _pack("files", undo))
        for name, data in files.items():
            _put(tree, name, data)
        if signal.sigpending() & set(host.STOP_SIGNALS):
            raise host.Error("interrupted", 130)
    except (OSError, host.Error):
        if unfinished(tree):
            roll_back(tree)
        _put(tree, UNDO, None)
        raise
    _put(tree, UNDO, None)
