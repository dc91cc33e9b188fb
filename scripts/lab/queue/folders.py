# SPDX-License-Identifier: GPL-2.0
"""Write a version's series to patches/, and its shared patches to all.

A shared patch is kept once, in patches/shared. Each version's folder has a
symbolic link to it, under the number that it has in that series.
"""
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Union

from .. import host
from . import series, versions

SHARED = "shared"
# A file's text, or where a link leads.
Layout = dict[str, Union[str, Path]]


@dataclass(frozen=True)
class Entry:
    # The file's name, less its number.
    title: str
    text: str
    shared: bool


@dataclass
class Feature:
    comments: list[str]
    entries: list[Entry] = field(default_factory=list)

    @property
    def shared(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.shared]


def read(version: str) -> dict[str, Feature]:
    features: dict[str, Feature] = {}
    for comments, patch in series.entries(version):
        path = series.folder(version) / patch.name
        shared = path.resolve().is_relative_to(versions.PATCHES / SHARED)
        features.setdefault(patch.feature, Feature(comments)).entries.append(
            Entry(re.sub(r"^\d{4}-", "", path.name), patch.text, shared))
    return features


def layout(version: str, features: dict[str, Feature]) -> Layout:
    files: Layout = {}
    lines = [f"# spectune for Linux {version}. Each feature applies and "
             "builds without the others."]
    for name, feature in features.items():
        lines += ["", *(f"# {line}".rstrip() for line in feature.comments)]
        for number, entry in enumerate(feature.entries, 1):
            lines.append(f"{name}/{number:04}-{entry.title}")
            files[f"{version}/{lines[-1]}"] = entry.text
            if entry.shared:
                place = feature.shared.index(entry) + 1
                target = f"{SHARED}/{name}/{place:04}-{entry.title}"
                files[target] = entry.text
                files[f"{version}/{lines[-1]}"] = Path("../..", target)
    return {**files, f"{version}/series": "\n".join([*lines, ""])}


def with_shared(feature: Feature, shared: list[Entry]) -> Feature:
    """The shared patches go where the first of the old ones was."""
    own = [entry for entry in feature.entries if not entry.shared]
    at = feature.entries.index(feature.shared[0]) if feature.shared else 0
    return Feature(feature.comments, own[:at] + shared + own[at:])


def titles(entries: list[Entry]) -> list[str]:
    return [entry.title for entry in entries]


def put(name: str, content: Union[str, Path]) -> None:
    path = versions.PATCHES / name
    if isinstance(content, Path):
        if path.is_symlink() and path.readlink() == content:
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(content)
    elif path.exists() and not path.is_symlink() and (
            host.text(path, series.PATCH_MEBIBYTES) == content):
        return
    else:
        host.replace(path, os.fsencode(content))
    host.say(f"wrote {name}")


def write(version: str, features: dict[str, Feature]) -> None:
    """Another version is rewritten only if its list of patches changes."""
    new = {version: features}
    for other in set(versions.supported()) - {version}:
        theirs = read(other)
        changed = {name: with_shared(theirs[name], features[name].shared)
                   for name in theirs.keys() & features.keys()
                   if titles(theirs[name].shared)
                   != titles(features[name].shared)}
        if changed:
            new[other] = theirs | changed
    old = {f"{name}/{patch.name}" for name in new for patch in
           series.load(name)} | {
        str(path.relative_to(versions.PATCHES)) for name in features
        for path in (versions.PATCHES / SHARED / name).glob("*.patch")}
    files: Layout = {}
    # This version comes last, so that the shared text is its own.
    for name in reversed(new):
        files |= layout(name, new[name])
    for name, content in sorted(files.items(), reverse=True):
        put(name, content)
    for name in sorted(old - files.keys()):
        (versions.PATCHES / name).unlink()
        host.say(f"removed {name}")
