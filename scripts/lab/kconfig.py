# SPDX-License-Identifier: GPL-2.0
"""Merge options into a .config, and say why one did not stick."""
import os
import platform
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from . import host

SNIPPET = host.ROOT / "Kconfig.snippet"
Options = dict[str, str]


@dataclass(frozen=True)
class Arch:
    name: str
    kernel: str     # Kbuild's ARCH, and the folder under arch/
    symbol: str     # the option that is set in its .config
    machine: str    # uname -m
    debian: str
    image: str

    @property
    def cross(self) -> str:
        native = platform.machine() == self.machine
        return "" if native else f"{self.machine}-linux-gnu-"


ARCHES = {arch.name: arch for arch in (
    Arch("x86_64", "x86", "X86", "x86_64", "amd64", "bzImage"),
    Arch("arm64", "arm64", "ARM64", "aarch64", "arm64", "Image"),
)}


def parse(text: str) -> Options:
    found = re.findall(r"^(?:CONFIG_(\w+)=(.*?)|# CONFIG_(\w+) is not set)"
                       r"[ \t\r]*$", text, re.M)
    return {name or unset: value or "n" for name, value, unset in found}


def arch_of(options: Options) -> Optional[Arch]:
    return next((a for a in ARCHES.values() if options.get(a.symbol) == "y"),
                None)


def resolve(tree: Path, arch: Arch, options: Options, cross: str,
            scratch: Optional[Path] = None, tiny: bool = False) -> str:
    """The .config that Kconfig makes of these options."""
    host.need("make", f"{cross}gcc", "flex", "bison")
    if re.search(r"[\s:]", str(tree)):
        raise host.Error(f"{tree}: Kbuild refuses a tree with a space or a "
                         "colon in its path; move it to configure or build it")
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder) / "config"
        make = ["make", "-sC", str(tree), f"O={scratch or tree}",
                f"ARCH={arch.kernel}", f"CROSS_COMPILE={cross}",
                f"KCONFIG_CONFIG={config}"]
        if tiny:
            host.output(make + ["tinyconfig"])
            # Ours go last: within a choice, the last one set wins.
            base = parse(config.read_text())
            options = {k: base[k] for k in base if k not in options} | options
        config.write_text("".join(f"CONFIG_{name}={value}\n"
                                  for name, value in options.items()))
        host.output(make + ["olddefconfig"])
        return config.read_text()


def definition(tree: Path, name: str) -> Optional[tuple[Path, list[str]]]:
    """The file that defines an option, and what the option depends on."""
    entry = re.compile(rf"^(?:menu)?config {name}\n((?:\t.*\n)*)", re.M)
    for folder, subfolders, files in os.walk(tree):
        subfolders[:] = [s for s in subfolders if not s.startswith(".")]
        for path in (Path(folder, f) for f in files if f[:7] == "Kconfig"):
            match = entry.search(path.read_text(errors="replace"))
            if match:
                return (path.relative_to(tree),
                        re.findall(r"^\tdepends on (.*)", match[1], re.M))
    return None


def unmet(depends: list[str], options: Options) -> str:
    """Which terms of an option's dependencies a configuration fails."""
    terms = [term.strip() for line in depends for term in line.split("&&")]
    causes = []
    for term in filter(re.compile(r"!?\w+").fullmatch, terms):
        name = term.lstrip("!")
        value = options.get(name, "n")
        if (value == "n") != term.startswith("!"):
            want = "off" if term.startswith("!") else "on"
            causes.append(f"CONFIG_{name} {want} (it is {value})")
    return "needs " + " and ".join(causes or terms or ["its menu to be on"])


def missing(wanted: Options, options: Options) -> list[str]:
    return [name for name, value in wanted.items()
            if options.get(name, "n") != value]


def snippet() -> dict[str, tuple[str, Options]]:
    """Kconfig.snippet by feature: its architecture and its options."""
    groups = re.findall(r"^# ([a-z-]+) \((\w+)\)\n((?:.+\n)+)",
                        SNIPPET.read_text(), re.M)
    return {name: (arch, parse(text)) for name, arch, text in groups}
