# SPDX-License-Identifier: GPL-2.0
"""The host's end of selftests/lib/relay_tool.c, which has the protocol."""
import contextlib
import os
import select
import struct
import sys
from pathlib import Path

HEADER = struct.Struct("<BH")
WANT_INPUT = 0
INPUT_BYTES = 1024


def may_read() -> bool:
    """A job in the background would be stopped if it read its terminal."""
    with contextlib.suppress(OSError):
        return os.tcgetpgrp(0) == os.getpgrp()
    return sys.stdin is not None


class Relay:
    def __init__(self, fifo: Path) -> None:
        self.fifo = fifo.open("r+b", buffering=0)
        self.pending = b""
        self.asked = False

    def receive(self, data: bytes) -> None:
        self.pending += data
        while len(self.pending) >= HEADER.size:
            stream, size = HEADER.unpack_from(self.pending)
            end = HEADER.size + size
            if len(self.pending) < end:
                break
            if stream == WANT_INPUT:
                self.asked = True
            else:
                sink = (sys.stdout if stream == 1 else sys.stderr).buffer
                sink.write(self.pending[HEADER.size:end])
                sink.flush()
            self.pending = self.pending[end:]

    def send(self) -> bool:
        """Answer a request for input, if there is any yet."""
        if not self.asked or may_read() and not select.select(
                [0], [], [], 0)[0]:
            return False
        data = b""
        with contextlib.suppress(OSError):
            data = os.read(0, INPUT_BYTES) if may_read() else b""
        self.fifo.write(HEADER.pack(WANT_INPUT, len(data)) + data)
        self.asked = False
        return True
