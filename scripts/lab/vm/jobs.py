# SPDX-License-Identifier: GPL-2.0
"""What a guest is booted to do."""
from dataclasses import dataclass
from typing import Union


@dataclass(frozen=True)
class Tests:
    """Run the scenario's tests, and judge their KTAP."""


@dataclass(frozen=True)
class Script:
    """Run a shell script. Both of its streams go to the `output` log."""
    text: str


@dataclass(frozen=True)
class Command(Script):
    """The same, with our own standard input, output and error."""


@dataclass(frozen=True)
class Prompt:
    """Run a shell on our terminal."""


Job = Union[Tests, Script, Prompt]
