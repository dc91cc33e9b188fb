# SPDX-License-Identifier: GPL-2.0
"""Build the test kernels. Callers hold the cache's lock."""
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from . import host, kconfig, series, source

CONFIGS = host.ROOT / "selftests/configs"
# A flavour's fragments, on top of base.config and the architecture's.
FLAVOURS: dict[str, list[str]] = {
    "patched": [], "debug": ["debug"], "stock": []}
# Between them, these kernels compile every file that the series adds.
CHECKED = [("x86_64", "debug"), ("arm64", "patched")]
# In depend mode ccache does not see what these include with .incbin, and would
# give back an earlier kernel of the same compressed size.
INCBIN = ("piggy", "rmpiggy", "vdso-wrap")


@dataclass(frozen=True)
class Kernel:
    arch: kconfig.Arch
    flavour: str
    tree: Path
    # Identifies its configuration and series, but not a mutation.
    key: str = ""

    @property
    def obj(self) -> Path:
        return self.tree.with_name(f"{self.arch.name}-{self.flavour}")

    @property
    def image(self) -> Path:
        return self.obj / "arch" / self.arch.kernel / "boot" / self.arch.image

    def make(self, title: str, *args: str, check: bool = True) -> str:
        ccache = "ccache " if shutil.which("ccache") else ""
        return host.step(
            title,
            ["make", host.JOBS, "-C", self.tree, f"O={self.obj}",
             f"ARCH={self.arch.kernel}", f"CROSS_COMPILE={self.arch.cross}",
             f"CC={ccache}{self.arch.cross}gcc", *args],
            # Depend mode spares a cold build a preprocessor run per file.
            {"CCACHE_DIR": str(host.cache() / "ccache"), "CCACHE_DEPEND": "1",
             "KBUILD_BUILD_USER": "spectune", "KBUILD_BUILD_HOST": "lab"},
            check)


def options(arch: kconfig.Arch, flavour: str) -> kconfig.Options:
    wanted: kconfig.Options = {}
    extras = FLAVOURS[flavour]
    for name in ["base", arch.name, *extras]:
        wanted.update(kconfig.parse((CONFIGS / f"{name}.config").read_text()))
    for feature, (its_arch, its) in kconfig.snippet().items():
        if flavour != "stock" and its_arch == arch.name:
            wanted.update(its)
            for name in ["config", *(f"{n}.config" for n in extras)]:
                text = host.read(CONFIGS.parent / feature / name) or b""
                wanted.update(kconfig.parse(text.decode()))
    return wanted


def configure(kernel: Kernel, wanted: kconfig.Options) -> None:
    kernel.obj.mkdir(exist_ok=True)
    text = kconfig.resolve(kernel.tree, kernel.arch, wanted, kernel.arch.cross,
                           kernel.obj, tiny=True)
    got = kconfig.parse(text)
    lost = []
    for name in kconfig.missing(wanted, got):
        found = kconfig.definition(kernel.tree, name)
        cause = ("selected by another option" if wanted[name] == "n" else
                 kconfig.unmet(found[1], got) if found else "no such option")
        lost.append(f"CONFIG_{name}={wanted[name]} did not stick: {cause}")
    if lost:
        raise host.Error("\n".join(lost))
    host.update(kernel.obj / ".config", text.encode())


def build(arch: kconfig.Arch, flavour: str,
          extra: Sequence[series.Patch] = ()) -> Kernel:
    patches = [] if flavour == "stock" else series.load()
    tree = source.patched([*patches, *extra]) if patches else source.stock()
    wanted = options(arch, flavour)
    kernel = Kernel(arch, flavour, tree,
                    host.digest(repr(wanted), *(p.text for p in patches)))
    key = host.digest(kernel.key, *(p.text for p in extra)).encode()
    stamp = kernel.obj / "spectune-built"
    if host.read(stamp) != key:
        stamp.unlink(missing_ok=True)
        host.need("bc", "perl")
        configured = kernel.obj / "spectune-configured"
        if host.read(configured) != kernel.key.encode():
            configure(kernel, wanted)
            host.replace(configured, kernel.key.encode())
        log = kernel.make(f"building the {kernel.obj.name} kernel",
                          arch.image, "modules",
                          *(f"AFLAGS_{name}.o=-DBUILD_{key.decode()}"
                            for name in INCBIN))
        complaints = re.findall(r".*warning: objtool.*", log)
        if flavour == "debug" and complaints:
            # Or the next build would not link again, and would pass.
            (kernel.obj / "vmlinux.o").unlink()
            raise host.Error("\n".join(complaints))
        host.replace(stamp, key)
    return kernel
