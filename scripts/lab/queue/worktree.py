# SPDX-License-Identifier: GPL-2.0
"""Turn the series into git commits (edit), and back (refresh).

In the work tree, an empty commit titled "feature: NAME" opens each feature.
Its message becomes the comment above that feature in the series file. A commit
that changes only files of our own is shared by all versions.
"""
import os
import re
from pathlib import Path

from .. import host
from . import folders, series, stage, versions

MARK = "feature: "
# Names the kernel source that the tag `stock` holds.
SOURCE = ".git/spectune-source"
# What shapes a patch is pinned, whatever the user's git configuration says.
PINNED = ("user.name=spectune", "user.email=<>", "commit.gpgSign=false",
          "core.autocrlf=false", "core.hooksPath=/dev/null", "gc.auto=0",
          "core.looseCompression=0", "sequence.editor=true",
          "core.editor=true", "diff.noprefix=false",
          "diff.suppressBlankEmpty=false")
FORMAT_PATCH = ("format-patch", "-1", "--stdout", "--zero-commit", "-U3",
                "--no-signature", "--no-renames", "--no-numbered", "--no-base",
                "--no-notes", "--no-thread", "--no-to", "--no-cc",
                "--subject-prefix=PATCH", "--diff-algorithm=myers",
                "-O/dev/null")


def git(work: Path, *args: str) -> str:
    pins = [word for pin in PINNED for word in ("-c", pin)]
    try:
        return host.output(["git", *pins, *args], cwd=work)
    except host.MissingTool:
        raise
    except host.Error as error:
        detail = str(error).partition("\n")[2]
        raise host.Error(f"git {args[0]} failed in {work}:\n{detail}")


def stored() -> dict[str, str]:
    files = {p.name: p.text for p in series.load()}
    return {**files, "series": host.text(series.folder() / "series")}


def state(work: Path) -> list[str]:
    """The series and the commit that were last known to match."""
    return (host.read(work / ".git/spectune") or b"- -").decode().split()


def series_id() -> str:
    return host.digest(*stored().values())


def synced(work: Path) -> None:
    head = git(work, "rev-parse", "HEAD").strip()
    host.replace(work / ".git/spectune", f"{series_id()} {head}".encode())


def require_clean(work: Path) -> None:
    if any(work.glob(".git/rebase-*")):
        raise host.Error(f"finish or abort the rebase or am in {work} first")
    changes = git(work, "status", "--porcelain")
    if changes:
        raise host.Error(f"commit or drop the changes in {work} first:\n"
                         + changes.rstrip())


def import_stock(work: Path, stock: Path) -> None:
    """Make a copy of the stock source the commit with the tag `stock`."""
    host.say(f"importing the source into {work}")
    if (work / ".git/index").exists():
        git(work, "rm", "-qrf", ".")
    host.output(["cp", "-aT", stock, work])
    # Debian's .gitignore hides every new file behind a "/*".
    rules = work / ".gitignore"
    rules.write_text(rules.read_text().replace("\n/*\n", "\n"))
    git(work, "add", "-Af")
    git(work, "commit", "-q", "--allow-empty", "-m", "Stock Linux")
    git(work, "tag", "-f", "stock")
    host.replace(work / SOURCE, stock.parent.name.encode())


def commit(work: Path, patch: series.Patch) -> None:
    if patch.text.startswith("From "):
        mail = work / ".git/spectune.patch"
        host.replace(mail, os.fsencode(patch.text))
        git(work, "am", "-q", str(mail))
        return
    for path, data in stage.result(work, [patch]).items():
        host.update(work / path, data)
    git(work, "add", "-Af", "--", *patch.paths)
    git(work, "commit", "-qm", Path(patch.name).stem)


def edit(work: Path, stock: Path) -> None:
    if not work.exists():
        with host.filling(work) as partial:
            git(partial, "init", "-q", "-b", "spectune")
            import_stock(partial, stock)
    known, head = state(work)
    unsaved = head not in ("-", git(work, "rev-parse", "HEAD").strip())
    moved = host.read(work / SOURCE) != stock.parent.name.encode()
    if known == series_id() and not moved:
        return
    if known == series_id() and (unsaved or git(work, "status", "-s")):
        host.say("the work tree keeps its kernel source until `make refresh` "
                 "has saved its changes")
        return
    require_clean(work)
    if unsaved:
        raise host.Error(f"both the series and {work} have changed: save its "
                         f"commits on a branch, then `git reset --hard "
                         f"{head[:12]}` there and run `make edit` again")
    # Before anything changes: will the series go in?
    stage.result(stock, series.load())
    (work / ".git/spectune").unlink(missing_ok=True)
    git(work, "reset", "-q", "--hard", "stock")
    if moved:
        import_stock(work, stock)
    feature = ""
    for comments, patch in series.entries():
        if patch.feature != feature:
            feature = patch.feature
            git(work, "commit", "-q", "--allow-empty", "-m", MARK + feature,
                "-m", "\n".join(comments))
        commit(work, patch)
    synced(work)


def essence(patch: str) -> str:
    """A patch without what changes when only its neighbours do."""
    return re.sub(r"^@@ .*", "@@", patch, flags=re.M)


def export(work: Path) -> dict[str, folders.Feature]:
    kept = {essence(text): text for text in stored().values()}
    features: dict[str, folders.Feature] = {}
    # For each file that a commit has changed, whether it is a shared one.
    ours: dict[str, bool] = {}
    feature = ""
    log = git(work, "log", "--reverse", "-z", "--format=%H%n%f%n%s%n%b",
              "stock..HEAD")
    for entry in filter(None, log.split("\0")):
        name, slug, subject, body = entry.split("\n", 3)
        if subject.startswith(MARK):
            feature = subject.removeprefix(MARK)
            if not re.fullmatch(r"[a-z0-9-]+", feature):
                raise host.Error(f"{feature!r} cannot name a feature")
            features.setdefault(feature, folders.Feature(body.splitlines()))
            continue
        if not feature:
            raise host.Error(f"'{subject}' comes before any '{MARK}' commit")
        text = re.sub(r"^index \w+\.\.\w+.*\n", "",
                      git(work, *FORMAT_PATCH, name), flags=re.M)
        shared = feature != series.LOCAL and is_shared(
            series.Patch(subject, text), ours)
        features[feature].entries.append(folders.Entry(
            f"{slug[:52].rstrip('-.')}.patch", kept.get(essence(text), text),
            shared))
    return features


def is_shared(patch: series.Patch, ours: dict[str, bool]) -> bool:
    """A new file belongs to one version if it comes with a hook."""
    shared = all(ours.get(diff.path, diff.creates) for diff in patch.diffs)
    for path in patch.paths:
        if ours.setdefault(path, shared) != shared:
            raise host.Error(f"'{patch.name}' changes both {path}, which all "
                             "versions share, and a file of this version: "
                             "split that commit")
    return shared


def refresh(work: Path) -> None:
    if not work.exists():
        raise host.Error("there is no work tree: `make edit` makes one")
    if state(work)[0] != series_id():
        raise host.Error("the series has changed since `make edit`, and a "
                         "refresh would undo that: run `make edit` first")
    require_clean(work)
    if re.search(r"^(fixup|squash|amend)! ",
                 git(work, "log", "--format=%s", "stock..HEAD"), re.M):
        git(work, "rebase", "-qi", "--autosquash", "stock")
    folders.write(versions.chosen(), export(work))
    synced(work)
