# SPDX-License-Identifier: GPL-2.0
"""Linters and type checkers. Each raises host.Error with its findings."""
import re
import tempfile
from pathlib import Path
from typing import Callable

from . import guest, host, kconfig, kernel, series, source

FOLDERS = ("scripts", "selftests", "module", "include", ".ci", "Documentation")
CHECKPATCH = ["perl", "scripts/checkpatch.pl", "--terse", "--no-summary",
              "--show-types", "--no-signoff"]


def files(suffix: str, interpreter: str = "") -> list[Path]:
    """Our files that have this suffix, or are scripts for an interpreter."""
    def matches(path: Path) -> bool:
        first = path.read_bytes().partition(b"\n")[0].decode(errors="replace")
        return bool(re.fullmatch(suffix, path.suffix) or interpreter and
                    re.fullmatch(rf"#!.*[/ ]{interpreter}", first))
    return [path for folder in FOLDERS
            for path in sorted((host.ROOT / folder).rglob("*"))
            if path.is_file() and matches(path)]


def patches() -> None:
    # There is no MAINTAINERS entry to update for an out-of-tree series.
    host.output([*CHECKPATCH, "--ignore=FILE_PATH_CHANGES",
                 *(series.FOLDER / p.name for p in series.load())],
                cwd=source.stock())


def c_style() -> None:
    # These ask for helpers that only exist inside the kernel, or misread
    # kselftest_harness.h's way of writing a test.
    ignore = ("PREFER_DEFINED_ATTRIBUTE_MACRO,ARRAY_SIZE,VOLATILE,"
              "PREFER_KERNEL_TYPES,SUSPECT_CODE_INDENT,STRLCPY,STRCPY,"
              "MACRO_WITH_FLOW_CONTROL")
    host.output([*CHECKPATCH, f"--ignore={ignore}", "--file",
                 *files(r"\.[chS]")], cwd=source.stock())


def shell() -> None:
    host.output(["shellcheck", "-x", "--source-path=SCRIPTDIR",
                 *files(r"\.(sh|bash)", "(ba)?sh")])


def flake8() -> None:
    host.output(["flake8", *files(r"\.py", "python3")])


def mypy() -> None:
    scripts = [path for path in files(r"\.py", "python3")
               if host.ROOT / "scripts" in path.parents]
    host.output(["mypy", "--strict", "--scripts-are-modules",
                 f"--cache-dir={host.cache() / 'mypy'}", *scripts])


def sparse() -> None:
    """Check the files that the series adds, and our modules."""
    host.need("sparse")
    added = [name.decode() for patch in series.load() for name in re.findall(
        rb"^--- /dev/null\n\+\+\+ b/(\S+)\.c$", patch.text, re.M)]
    stock = source.stock()
    with host.locked(host.cache()):
        for arch, flavour in kernel.CHECKED:
            built = kernel.build(kconfig.ARCHES[arch], flavour)
            guest.modules(built)
            objects = [f"{name}.o" for name in added
                       if (built.obj / f"{name}.o").exists()]
            log = built.make(f"sparse for {arch}", "C=2", *objects)
            log += built.make(f"sparse for the {arch} modules", "C=2",
                              f"M={built.obj / guest.MODULES}", "modules")
            found = [line for line in log.splitlines()
                     if re.search(r": (warning|error): ", line)
                     and not is_stock(line.split(":")[0], built.tree, stock)]
            if found:
                raise host.Error("\n".join(found))


def is_stock(name: str, tree: Path, stock: Path) -> bool:
    path = tree / name
    return (path.is_relative_to(tree)
            and (stock / path.relative_to(tree)).exists())


def manual() -> None:
    with tempfile.TemporaryDirectory() as out:
        host.output(["sphinx-build", "-qW", "-n", host.ROOT / "Documentation",
                     out])


CHECKS: dict[str, Callable[[], None]] = {
    "patches": patches, "c": c_style, "shell": shell, "flake8": flake8,
    "mypy": mypy, "sparse": sparse, "manual": manual,
}
