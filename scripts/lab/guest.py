# SPDX-License-Identifier: GPL-2.0
"""The guest's user space: our programs and modules, in an initramfs."""
import shutil
import subprocess
from pathlib import Path
from typing import Iterable, Sequence

from . import debian, host, kconfig, source
from .kernel import Kernel

SELFTESTS = host.ROOT / "selftests"
MODULES = "spectune-modules"


def programs(kernel: Kernel) -> list[Path]:
    out = kernel.obj.with_name(f"{kernel.arch.name}-programs-"
                               + host.digest(str(host.ROOT)))
    make = ["make", "-sC", str(SELFTESTS), host.JOBS, f"OUTPUT={out}",
            f"KDIR={source.stock()}", f"ARCH={kernel.arch.name}",
            f"CROSS_COMPILE={kernel.arch.cross}"]
    host.need("make", f"{kernel.arch.cross}gcc")
    if subprocess.call(make + ["-q"], env=host.environment()):
        host.step(f"building the {kernel.arch.name} selftests", make)
    return [out / name for name in host.output(make + ["list"]).split()]


def module_sources(arch: kconfig.Arch, ours: bool,
                   helpers: bool) -> dict[str, bytes]:
    """A Kbuild folder with our module, the tests' own, or both."""
    features = [name for name, (its_arch, _) in kconfig.snippet().items()
                if its_arch == arch.name]
    paths = [path for name in ("lib", *features) if helpers
             for path in sorted((SELFTESTS / name).glob("*_kmod.[ch]"))]
    files = {path.name: path.read_bytes() for path in paths}
    targets = [f"{path.stem}.o" for path in paths if path.suffix == ".c"]
    if ours:
        files.update({f"module/{path.name}": path.read_bytes()
                      for path in sorted((host.ROOT / "module").iterdir())
                      if path.is_file()})
        targets.append("module/")
    files["Kbuild"] = f"obj-m := {' '.join(targets)}\n".encode()
    return files


def modules(kernel: Kernel) -> list[Path]:
    files = module_sources(kernel.arch, kernel.flavour != "stock", True)
    folder = kernel.obj / MODULES
    key = host.digest(kernel.key, *files.values()).encode()
    if host.read(folder / "built") != key:
        shutil.rmtree(folder, ignore_errors=True)
        for name, data in files.items():
            host.replace(folder / name, data)
        kernel.make(f"building modules for {kernel.obj.name}", f"M={folder}",
                    "modules")
        host.replace(folder / "built", key)
    return sorted(folder.glob("**/*.ko"))


def busybox(kernel: Kernel) -> Path:
    """Never installed: that would replace the one in the host's initramfs."""
    if shutil.which("apt-get"):
        return debian.unpacked("bookworm", kernel.arch.debian,
                               "busybox-static") / "bin/busybox"
    path = None if kernel.arch.cross else shutil.which("busybox")
    if not path or "INTERP" in host.output(["readelf", "-l", path]):
        raise host.MissingTool(f"a static busybox for {kernel.arch.name}")
    return Path(path)


def user_files(paths: Iterable[str]) -> list[Path]:
    files = [host.user_path(path).absolute() for path in paths]
    names = [file.name for file in files]
    for file in files:
        if not file.exists():
            raise host.Error(f"--copy {file}: no such file")
        if names.count(file.name) > 1:
            raise host.Error(f"--copy: two files are named {file.name}")
    return files


def initramfs(kernel: Kernel, folder: Path, job: str, every_test: bool,
              copies: Sequence[Path]) -> None:
    """Write folder/initramfs. It has only the tests that the job names."""
    root = folder / "root"
    for name in ("bin", "dev", "proc", "sys", "tmp", "work", "spectune"):
        (root / name).mkdir(parents=True)
    shutil.copy(SELFTESTS / "lib/init", root)
    shutil.copy(busybox(kernel), root / "bin/busybox")
    (root / "job").write_text(job, errors="surrogateescape")
    files = programs(kernel) + modules(kernel)
    job += "".join(path.read_text() for path in files
                   if path.suffix == ".sh" and path.name in job)
    for path in files:
        test = "_test" in path.name or path.name.startswith("upstream_")
        if path.suffix == ".elf":
            shutil.copy(path, folder)
        elif every_test or not test or path.name in job:
            shutil.copy(path, root / "spectune")
    host.output(["chmod", "-R", "u+w,a+rX", root])
    for path in copies:
        host.output(["cp", "-RL", "--preserve=mode", "--", path,
                     root / "work"])
    host.need("cpio")
    host.output(["sh", "-c", "find . -print0 | cpio -0o -H newc -R 0:0 "
                 "--quiet >../initramfs"], cwd=root)
    host.output(["chmod", "-R", "u+w", root])
    shutil.rmtree(root)
