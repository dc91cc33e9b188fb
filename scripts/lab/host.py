# SPDX-License-Identifier: GPL-2.0
"""What every script needs: paths, errors, locks and child processes."""
import contextlib
import fcntl
import fnmatch
import hashlib
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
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
            raise Error(f"nothing matches {word}; the names are: "
                        + " ".join(named))
    return {name: item for name, item in named.items()
            if any(fnmatch.fnmatchcase(name, word) for word in words)}


def user_path(text: Union[str, Path]) -> Path:
    """Not every shell expands the ~ in NAME=~/path."""
    return Path(os.path.expanduser(text))


def cache() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    text = os.environ.get("SPECTUNE_CACHE") or f"{base}/spectune"
    path = user_path(text).resolve()
    if any(c.isspace() or c in ":$#%'\"" for c in str(path)):
        raise Error(f"Kbuild cannot work in {str(path)!r}: set "
                    "SPECTUNE_CACHE to a path without spaces or punctuation")
    (path / "logs").mkdir(parents=True, exist_ok=True)
    return path


def digest(*parts: Union[str, bytes]) -> str:
    state = hashlib.sha256()
    for part in parts:
        data = part.encode() if isinstance(part, str) else part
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


def update(path: Path, data: Optional[bytes]) -> None:
    """Give a file this content (None: none), keeping its time if it has."""
    if data is None:
        path.unlink(missing_ok=True)
    elif read(path) != data:
        replace(path, data)


def environment() -> dict[str, str]:
    """Our environment, less what would steer a nested make or git."""
    foreign = ("MAKEFLAGS", "MFLAGS", "MAKELEVEL", "MAKEOVERRIDES", "ARCH",
               "O", "M", "POSIXLY_CORRECT", "GIT_DIR", "GIT_WORK_TREE",
               "GIT_INDEX_FILE", "KBUILD_OUTPUT", "KCONFIG_CONFIG", "DESTDIR")
    env = {k: v for k, v in os.environ.items() if k not in foreign}
    return {**env, "LC_ALL": "C"}


def output(argv: Argv, cwd: Optional[Path] = None) -> str:
    """Run a short command and return what it printed."""
    need(str(argv[0]))
    done = subprocess.run(argv, cwd=cwd, env=environment(), text=True,
                          errors="surrogateescape", capture_output=True,
                          stdin=subprocess.DEVNULL)
    if done.returncode:
        raise Error(f"`{' '.join(map(str, argv[:3]))}` failed:\n"
                    + (done.stdout + done.stderr).strip())
    return done.stdout


_children: set["subprocess.Popen[bytes]"] = set()
_stopping = threading.Event()


def start(argv: Argv, **options: Any) -> "subprocess.Popen[bytes]":
    """Start a child in a session of its own. The caller must stop() it."""
    if _stopping.is_set():
        raise Error("interrupted", 130)
    child = subprocess.Popen(argv, start_new_session=True, **options)
    _children.add(child)
    return child


def stop_all() -> None:
    """Stop the children of every thread, and start no more."""
    _stopping.set()
    for child in list(_children):
        stop(child)


def stop(child: "subprocess.Popen[bytes]") -> None:
    """End a child, and all that it started."""
    _children.discard(child)
    for number in (signal.SIGTERM, signal.SIGKILL):
        if child.poll() is None:
            os.killpg(child.pid, number)
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(5)


def step(title: str, argv: Argv, env: Optional[dict[str, str]] = None,
         check: bool = True) -> str:
    """Run a long command into a log, with progress. Return the log."""
    need(str(argv[0]))
    name = "".join(c if c.isalnum() else "-" for c in title)
    log = cache() / "logs" / f"{name}.log"
    say(title)
    began = time.monotonic()
    with log.open("wb") as sink:
        child = start(argv, env={**environment(), **(env or {})},
                      stdin=subprocess.DEVNULL, stdout=sink, stderr=sink)
    try:
        while child.poll() is None:
            try:
                child.wait(30)
            except subprocess.TimeoutExpired:
                last = log.read_text(errors="replace").strip().split("\n")[-1]
                say(f"  {time.monotonic() - began:4.0f} s  {last.strip():.60}")
    finally:
        stop(child)
    text = log.read_text(errors="replace")
    if check and child.returncode:
        tail = "\n".join(text.splitlines()[-30:])
        raise Error(f"{title} failed:\n{tail}\nlog: {log}")
    return text
