# SPDX-License-Identifier: GPL-2.0
"""Debian packages of another release or architecture, unpacked in the cache.

Nothing is installed and no root is needed: apt runs with a private state.
"""
import shutil
from pathlib import Path

from . import host

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


def mirror() -> str:
    for uri in host.output(["apt-get", "indextargets", "--format",
                            "$(REPO_URI)", "Label: Debian"]).split():
        if not uri.startswith("cdrom:"):
            return uri
    raise host.Error("apt knows no Debian mirror; run `apt-get update`")


def unpacked(suite: str, arch: str, *packages: str) -> Path:
    """A root folder with these packages and what they depend on."""
    base = host.cache() / "debian"
    root = base / f"{suite}-{arch}-{host.digest(*packages)}"
    base.mkdir(exist_ok=True)
    with host.locked(base):
        if not root.exists():
            with host.filling(root) as partial:
                fetch(partial, suite, arch, packages)
    return root


def fetch(root: Path, suite: str, arch: str,
          packages: tuple[str, ...]) -> None:
    state = root / "apt"
    for name in ("lists/partial", "archives/partial"):
        (state / name).mkdir(parents=True)
    (state / "status").touch()
    (state / "sources.list").write_text(
        f"deb [signed-by={KEYRING}] {mirror()} {suite} main\n")
    apt = ["apt-get", "-qy", *(f"-o{option}" for option in (
        f"Dir::State={state}", f"Dir::State::status={state}/status",
        f"Dir::Cache={state}", f"Dir::Etc::SourceList={state}/sources.list",
        "Dir::Etc::SourceParts=/nonexistent", f"APT::Architecture={arch}",
        f"APT::Architectures={arch}", "APT::Default-Release=",
        "APT::Update::Error-Mode=any", "Acquire::Languages=none",
        "Acquire::Retries=3", "Debug::NoLocking=1"))]
    host.step(f"listing Debian {suite} for {arch}", [*apt, "update"])
    host.step(f"fetching {packages[0]} from Debian {suite}",
              [*apt, "--download-only", "--no-install-recommends", "install",
               *packages])
    for deb in sorted(state.glob("archives/*.deb")):
        host.output(["dpkg-deb", "-x", deb, root])
    shutil.rmtree(state)


def command(root: Path, program: str) -> list[str]:
    """Run an unpacked amd64 program with its own C library."""
    lib = root / "usr/lib/x86_64-linux-gnu"
    return [f"{lib}/ld-linux-x86-64.so.2", "--library-path",
            f"{lib}:{lib}/pulseaudio", f"{root}/{program}"]
