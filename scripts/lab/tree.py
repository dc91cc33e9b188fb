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
from typing import Any, Callable, Optional, Sequence

from . import host, series
from .host import Item

FORMAT = 1
RECORD = ".spectune/applied"
UNDO = ".spectune/undo"


def find(text: str) -> Path:
    """The Linux tree that a user named, if the series is for its version."""
    if not text:
        raise host.Error("name your kernel tree: KDIR=path")
    path = host.user_path(text).resolve()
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


def _unpack(path: Path, key: str, convert: Callable[[Any], Item]) -> Item:
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise host.Error(f"{path} has format {stored['format']}: use the "
                             "spectune release that wrote it, or a later one")
        return convert(stored[key])
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise host.Error(f"{path} is damaged: {error!r}") from None


def applied(tree: Path) -> list[series.Patch]:
    if not (tree / RECORD).exists():
        return []
    patches = _unpack(tree / RECORD, "patches", lambda entries: [
        series.Patch(entry["name"], entry["text"].encode())
        for entry in entries])
    # `git reset --hard` and `git clean` take the patches out, but not this.
    return [] if series.fits(tree, patches) else patches


def _content_id(data: Optional[bytes]) -> Optional[str]:
    return None if data is None else host.digest(data)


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
    files = _unpack(tree / UNDO, "files", lambda entries: [
        (name, None if e["data"] is None else base64.b64decode(e["data"]),
         e["mode"], e["new"]) for name, e in entries.items()])
    for name, old, _, new in files:
        if _content_id(host.read(tree / name)) not in (_content_id(old), new):
            raise host.Error(f"{name} was edited after a change to this tree "
                             "was killed halfway; set that edit aside, and "
                             "try again")
    for name, old, mode, _ in files:
        _put(tree, name, old, mode)
    _put(tree, UNDO, None)


def change(tree: Path, files: series.Files,
           patches: Sequence[series.Patch]) -> None:
    """Write `files`, and record that the tree now holds `patches`."""
    entries = [{"name": p.name, "text": p.text.decode()} for p in patches]
    files = {**files, RECORD: _pack("patches", entries) if patches else None}
    undo: dict[str, object] = {}
    for name, new in files.items():
        old = host.read(tree / name)
        undo[name] = {
            "data": None if old is None else base64.b64encode(old).decode(),
            "mode": None if old is None else (tree / name).stat().st_mode,
            "new": _content_id(new)}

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
