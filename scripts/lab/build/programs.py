# SPDX-License-Identifier: GPL-2.0
"""Build what runs on a kernel: the selftests and the modules."""
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from typing import Sequence

from .. import children, host
from . import features, kbuild, kernel, source
from .features import Arch
from .kernel import SELFTESTS, Kernel

MODULES = "spectune-modules"


def selftests(arch: Arch, only: Sequence[str] = ()) -> list[Path]:
    """The static programs and the scripts: those named, or all."""
    out = source.stock().with_name(f"{arch.name}-programs-"
                                   + host.digest(str(host.ROOT)))
    out.mkdir(exist_ok=True)
    make = ["make", "-sC", str(SELFTESTS), host.JOBS, f"OUTPUT={out}",
            f"KDIR={source.stock()}", f"ARCH={arch.name}",
            f"CROSS_COMPILE={arch.cross}", "USERCFLAGS=-Werror"]
    goals = [str(out / name) for name in only]
    env = kbuild.lab_environment()
    host.need("make", f"{arch.cross}gcc")
    with host.locked(out):
        if subprocess.call([*make, "-q", *goals], env=env):
            children.step(f"building the {arch.name} selftests",
                          [*make, *goals], env)
    return [out / name for name in
            only or host.output([*make, "list"], env=env).split()]


def write_module_sources(folder: Path, sources: dict[str, bytes]) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    for name, data in sources.items():
        host.replace(folder / name, data)


def module_sources(arch: Arch, ours: bool, helpers: bool) -> dict[str, bytes]:
    """A Kbuild folder with our module, the tests' own, or both."""
    names = ["lib", *(feature.name for feature in features.of(arch))]
    paths = [path for name in names if helpers
             for path in sorted((SELFTESTS / name).glob("*_kmod.[ch]"))]
    files = {path.name: path.read_bytes() for path in paths}
    targets = [f"{path.stem}.o" for path in paths if path.suffix == ".c"]
    if ours:
        files.update({f"module/{path.name}": path.read_bytes()
                      for path in sorted((host.ROOT / "module").iterdir())
                      if path.is_file()})
        targets.append("module/")
    files["Kbuild"] = ((SELFTESTS / "lib/kmod.mk").read_bytes()
                       + f"obj-m := {' '.join(targets)}\n".encode())
    return files


def modules(mutated: Kernel) -> list[Path]:
    """A mutant loads the modules of the kernel that it was made from."""
    plain = replace(mutated, mutation=())
    sources = module_sources(plain.arch, bool(plain.patches), True)

    def fill(into: Path) -> None:
        with plain.built() as build:
            folder = build.obj / MODULES
            write_module_sources(folder, sources)
            build.make(f"building modules for {build.obj.name}",
                       f"M={folder}", "modules")
            for path in folder.glob("**/*.ko"):
                shutil.copy(path, into)
    return sorted(kernel.kept(host.digest(plain.key, *sources.values()),
                              fill).iterdir())
