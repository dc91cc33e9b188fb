# SPDX-License-Identifier: GPL-2.0
"""Kbuild's variables: passed on for a user's kernel, and not for the lab's."""
import functools
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

from .. import host
from . import features
from .features import Arch

# These choose a tool. Kbuild reads most of them from its command line alone.
TOOLS = ("CC", "LD", "AR", "NM", "STRIP", "OBJCOPY", "OBJDUMP", "READELF",
         "HOSTCC", "HOSTCXX", "HOSTAR", "HOSTLD", "RUSTC", "PAHOLE")
# What else kbuild.rst, llvm.rst and kconfig.rst list that shapes a build.
SHAPING = re.compile(
    r"LLVM(_IAS)?|CROSS_COMPILE(_COMPAT)?|K(CPP|A|C|RUST|DOC)FLAGS|CF|C|M|W|"
    r"(A|C|LD|RUST)FLAGS_(KERNEL|MODULE)|(HOST|USER)\w*(FLAGS|LIBS)|CONFIG_|"
    r"LOCALVERSION|KCONFIG_\w+|KBUILD_(?!VERBOSE)\w+")
REFUSED = {
    "M": "the module's folder is ours to name",
    "KBUILD_EXTMOD": "the module's folder is ours to name",
    "KBUILD_MODPOST_NOFINAL": "no module would be linked",
    "CONFIG_": "the options must begin with CONFIG_",
    "KCONFIG_AUTOCONFIG": "include/config/auto.conf must be in its place",
}
OURS = ("KDIR", "FEATURES", "O", "ARCH", "ONLY", "PREFIX", "DESTDIR",
        "MINUTES", "LINUX", "INSTALL_PATH", "KSFT_INSTALL_PATH",
        "KBUILD_OUTPUT")


def given() -> dict[str, str]:
    """What the user typed after `make`, other than our own settings."""
    return {name: os.environ.get(name, "")
            for name in os.environ.get("SPECTUNE_GIVEN", "").split()
            if name not in OURS}


@functools.cache
def lab_environment() -> dict[str, str]:
    """The lab's counts are for one toolchain and one set of flags."""
    own = {arch.cross for arch in features.ARCHES.values()}
    asked = [name for name, value in os.environ.items()
             if (SHAPING.fullmatch(name) or name in TOOLS and name in given())
             and value and not (name == "CROSS_COMPILE" and value in own)]
    why = ("the lab builds its kernels with its own toolchain and flags; it "
           "is for the targets that take KDIR")
    for name in asked:
        if name in given():
            raise host.Error(f"cannot honour {name}: {why}")
        host.say(f"not using {name}: {why}")
    return {name: value for name, value in host.environment().items()
            if not SHAPING.fullmatch(name)
            and name not in (*TOOLS, "V", "KBUILD_VERBOSE", "CFLAGS",
                             "CPPFLAGS", "LDFLAGS", "INSTALL_PATH")}


def output_folder(kdir: Path, named: str) -> Path:
    """O= is relative to us, and KBUILD_OUTPUT to the tree, as in Kbuild."""
    if named:
        return host.user_path(named).resolve()
    return (kdir / host.user_path(os.environ.get("KBUILD_OUTPUT", ""))
            ).resolve()


def asked_arch() -> Optional[Arch]:
    name = os.environ.get("ARCH")
    return features.arch(name) if name else None


def recorded_toolchain(options: dict[str, str], arch: Arch) -> dict[str, str]:
    """The variables that choose the tools with which a kernel was made."""
    def on(name: str) -> bool:
        return options.get(name) == "y"

    cross = {"CROSS_COMPILE": arch.cross}
    if on("CC_IS_CLANG"):
        suffix = f"-{options.get('CLANG_VERSION', '')[:-4]}"
        suffix *= bool(shutil.which(f"clang{suffix}"))
        tools = ({"LLVM": suffix or "1"} if on("LD_IS_LLD")
                 else {"CC": f"clang{suffix}"})
        return cross | tools | ({"LLVM_IAS": "0"} if on("AS_IS_GNU") else {})
    tools = {"LD": "ld.lld"} if on("LD_IS_LLD") else {}
    gcc = re.match(r'"?(([\w.+-]+-)?gcc(-[\d.]+)?) ',
                   options.get("CC_VERSION_TEXT", ""))
    if gcc and shutil.which(gcc[1]):
        return {"CROSS_COMPILE": gcc[2] or arch.cross, "CC": gcc[1]} | tools
    return cross | tools


@dataclass(frozen=True)
class Make:
    """Kbuild, as the user would have run it for a kernel of theirs."""
    arch: Arch
    variables: dict[str, str]

    @classmethod
    def like(cls, options: dict[str, str], arch: Arch, what: Path) -> "Make":
        for name, why in REFUSED.items():
            if os.environ.get(name):
                raise host.Error(f"cannot honour {name}: {why}; unset it")
        if (asked := asked_arch()) and asked != arch:
            raise host.Error(f"ARCH={os.environ['ARCH']}, but {what} is for "
                             f"ARCH={arch.name}")
        chosen = {name: os.environ[name] for name in
                  ("CROSS_COMPILE", "LLVM", "LLVM_IAS") if name in os.environ}
        chosen |= given()
        tools = recorded_toolchain(options, arch)
        if chosen.get("LLVM") or "CC" in chosen:
            tools = {"CROSS_COMPILE": arch.cross}
        elif ("CROSS_COMPILE" in chosen and "gcc" in tools.get("CC", "")
              and chosen["CROSS_COMPILE"] != tools["CROSS_COMPILE"]):
            del tools["CC"]
        if "LLVM" in tools and not shutil.which("clang" + tools["LLVM"]
                                                .removeprefix("1")):
            raise host.Error(f"{what} was made with Clang, which is not on "
                             "PATH; install it, or name a toolchain with "
                             "LLVM= or CC=")
        return cls(arch, tools | chosen | {"ARCH": arch.kernel})

    def argv(self, folder: Path, *args: str) -> list[str]:
        return ["make", host.JOBS, "--no-print-directory", "-C", str(folder),
                *(f"{name}={value}" for name, value in self.variables.items()),
                *args]

    def run(self, title: str, folder: Path, *args: str) -> None:
        """Its output is the user's to see, as V=, W= and C= ask for it."""
        host.say(title)
        env = host.environment()
        for name in OURS:
            env.pop(name, None)
        if subprocess.call(self.argv(folder, *args), env=env,
                           stdout=sys.stderr):
            raise host.Error(f"{title} failed")
