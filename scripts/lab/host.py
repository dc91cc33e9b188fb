# SPDX-License-Identifier: GPL-2.0
"""What every script needs: errors, files, locks and short commands."""
import contextlib
import difflib
import fcntl
import fnmatch
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path
from typing import (Any, Callable, Iterator, NoReturn, Optional, Sequence,
                    TypeVar, Union)

ROOT = Path(__file__).resolve().parents[2]
JOBS = f"-j{len(os.sched_getaffinity(0))}"
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

Argv = Sequence[Union[str, Path]]
Item = TypeVar("Item")


class Error(Exception):
    """A failure whose message is all that the user needs."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


class MissingTool(Error):
    def __init__(self, tool: str) -> None:
        super().__init__(f"missing tool: {tool} is not on PATH; "
                         "`make setup` installs it", 127)


def say(text: str) -> None:
    print(f"spectune: {text}", file=sys.stderr, flush=True)


def main(body: Callable[[], int]) -> NoReturn:
    """Run a script's body, turning failures into messages."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.default_int_handler)
    try:
        sys.exit(body())
    except Error as error:
        say(str(error))
        sys.exit(error.status)
    except BrokenPipeError:
        # As in `| head`. Python would complain again on its way out.
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:
        say(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        say("interrupted")
        sys.exit(130)


def need(*tools: str) -> None:
    for tool in tools:
        if not shutil.which(tool):
            raise MissingTool(tool)


def matching(named: dict[str, Item], patterns: str) -> dict[str, Item]:
    """The items whose names match a pattern; all, if none is given."""
    words = patterns.replace(",", " ").split() or ["*"]
    for word in words:
        if not fnmatch.filter(named, word):
            raise Error(f"nothing matches {word}; the nearest names are: "
                        + " ".join(difflib.get_close_matches(
                            word, named, 8, 0)))
    return {name: item for name, item in named.items()
            if any(fnmatch.fnmatchcase(name, word) for word in words)}


def user_path(text: Union[str, Path]) -> Path:
    """Not every shell expands the ~ in NAME=~/path."""
    return Path(os.path.expanduser(text))


def digest(*parts: Union[str, bytes]) -> str:
    state = hashlib.sha256()
    for part in parts:
        data = os.fsencode(part) if isinstance(part, str) else part
        state.update(b"%d:" % len(data) + data)
    return state.hexdigest()[:12]


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other spectune commands out of a folder."""
    fd = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if threading.current_thread() is threading.main_thread():
                say(f"waiting for another command to finish with {folder}")
            fcntl.flock(fd, fcntl.LOCK_EX)
        yield
    finally:
        os.close(fd)


@contextlib.contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` only once it is whole."""
    partial = folder.with_name(folder.name + ".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    yield partial
    partial.rename(folder)


def replace(path: Path, data: bytes, mode: int = 0o644) -> None:
    """Write a file atomically, and never through a hard link."""
    missing = [folder for folder in path.parents if not folder.exists()]
    owner = (path if path.exists() else path.parents[len(missing)]).stat()
    path.parent.mkdir(parents=True, exist_ok=True)
    new = path.with_name(f".{path.name}.spectune-new")
    try:
        new.unlink(missing_ok=True)
        new.write_bytes(data)
        # Under sudo, leave the user's tree the user's.
        for made in (new, *missing) if os.geteuid() == 0 else ():
            os.chown(made, owner.st_uid, owner.st_gid)
        new.chmod(mode)
        new.rename(path)
    finally:
        new.unlink(missing_ok=True)


def read(path: Path) -> Optional[bytes]:
    return path.read_bytes() if path.exists() else None


def text(path: Path, mebibytes: int = 1) -> str:
    """A file that people edit or copy about, however it was saved."""
    with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        content = file.read((mebibytes << 20) + 1)
    if len(content) > mebibytes << 20:
        raise Error(f"{path} is too large: the limit is {mebibytes} MiB")
    if "\0" in content:
        raise Error(f"{path} has NUL bytes: it is damaged, or not UTF-8")
    return content


def typed(value: Any, kind: type[Item], what: str) -> Item:
    if type(value) is not kind:
        raise ValueError(f"{what} must be of type {kind.__name__}, not "
                         f"{type(value).__name__}")
    return value


def stored(path: Path, convert: Callable[[dict[str, Any]], Item],
           mebibytes: int, newest: int = 1) -> Item:
    """Read a JSON file of ours. `convert` raises ValueError at a fault."""
    try:
        content = typed(json.loads(text(path, mebibytes)), dict, "the file")
        if not 1 <= typed(content["format"], int, "format") <= newest:
            raise Error(f"{path} has format {content['format']}: use the "
                        "spectune release that wrote it, or a later one")
        return convert(content)
    except KeyError as key:
        cause = f"it lacks the key {key}"
    except RecursionError:
        cause = "it is nested too deeply"
    except (ValueError, OverflowError) as error:
        cause = str(error)
    raise Error(f"{path} is damaged: {cause:.200}")


def update(path: Path, data: Optional[bytes]) -> None:
    """Give a file this content (None: none), keeping its time if it has."""
    if data is None:
        path.unlink(missing_ok=True)
    elif read(path) != data:
        replace(path, data)


def environment() -> dict[str, str]:
    """Our environment, less what would steer a nested make, git or patch."""
    foreign = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "ARCH",
               "O", "POSIXLY_CORRECT", "PATCH_GET", "QUOTING_STYLE",
               "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "DESTDIR",
               "SPECTUNE_GIVEN")
    env = {k: v for k, v in os.environ.items() if k not in foreign}
    return {**env, "LC_ALL": "C"}


def output(argv: Argv, cwd: Optional[Path] = None,
           env: Optional[dict[str, str]] = None) -> str:
    """Run a short command and return what it printed."""
    need(str(argv[0]))
    done = subprocess.run(argv, cwd=cwd, env=env or environment(), text=True,
                          errors="surrogateescape", capture_output=True,
                          stdin=subprocess.DEVNULL)
    if done.returncode:
        raise Error(f"`{' '.join(map(str, argv[:3]))}` failed:\n"
                    + (done.stdout + done.stderr).strip())
    return done.stdout
