# SPDX-License-Identifier: GPL-2.0
"""Each emulator's command line. None of them gets a network device.

An emulator runs in a folder that holds `kernel` and `initramfs`. It writes
the kernel's console to `console`, and the job's own port to `output`.
"""
from pathlib import Path
from typing import Callable

from . import host
from .machines import Machine, kvm_obstacle

# Per architecture: QEMU, the board with its second port, and the two ttys.
BOARDS = {
    "x86_64": ("qemu-system-x86_64", ["-serial", "chardev:job"],
               "ttyS0", "ttyS1"),
}


def command_line(machine: Machine, flags: str) -> str:
    _, _, console, port = BOARDS[machine.arch]
    return (f"console={console} spectune_port={port} panic=-1 "
            f"spectune_emulated={int(not machine.kvm)} "
            f"{machine.flags} {flags}")


def qemu(machine: Machine, flags: str, folder: Path,
         interactive: bool) -> list[str]:
    program, board, _, _ = BOARDS[machine.arch]
    if machine.kvm and kvm_obstacle():
        raise host.Error(f"cannot use KVM: {kvm_obstacle()}")
    job = "stdio,signal=off" if interactive else "file,path=output"
    return [program, "-nodefaults", "-nic", "none", "-display", "none",
            "-no-reboot", "-m", "512", "-cpu", machine.cpu,
            # With a thread per CPU, QEMU 7.2 can run a stale int3 after the
            # kernel has patched its own text, and the guest panics.
            "-accel", "kvm" if machine.kvm else "tcg,thread=single",
            "-smp", f"{machine.cores * machine.threads},"
                    f"cores={machine.cores},threads={machine.threads}",
            "-kernel", "kernel", "-initrd", "initramfs",
            "-append", command_line(machine, flags),
            "-serial", "file:console", "-chardev", f"{job},id=job", *board]


EMULATORS: dict[str, Callable[[Machine, str, Path, bool], list[str]]] = {
    "qemu": qemu,
}
