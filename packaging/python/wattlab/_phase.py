"""Marks a program's phases. core/lab/phases/protocol.h describes what is sent."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import os
import socket
import sys
import threading
import time
from typing import Any, Callable, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

CLOCK = time.CLOCK_MONOTONIC_RAW if sys.platform == "darwin" else time.CLOCK_MONOTONIC


def one_line(text: object) -> bytes:
    return str(text)[:200].replace("\n", " ").encode(errors="replace")


def socket_path() -> str:
    folder = os.getenv("XDG_RUNTIME_DIR") or os.getenv("TMPDIR") or "/tmp"
    return os.getenv("WATTLAB_PHASES") or f"{folder}/wattlab.{os.geteuid()}/phases"


class Connection:
    """With no listener, it looks for one each second."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._next_try = 0.0
        # A signal handler may mark a phase too.
        self._lock = threading.RLock()

    def is_open(self) -> bool:
        if self._socket is None and time.monotonic() >= self._next_try:
            with self._lock, contextlib.suppress(OSError):
                self._connect()
        return self._socket is not None

    def _connect(self) -> None:
        self._next_try = time.monotonic() + 1
        if self._socket is not None or os.stat(socket_path()).st_uid != os.geteuid():
            return
        with socket.socket(socket.AF_UNIX) as attempt:
            # A listener that has been stopped must not hold the program up for good.
            attempt.settimeout(5)
            attempt.connect(socket_path())
            self._socket = attempt.dup()
        self.send(b"=%s\n" % one_line(os.path.basename(sys.argv[0] if sys.argv else "python")))

    def send(self, line: bytes) -> None:
        with self._lock:
            try:
                if self._socket is not None:
                    self._socket.sendall(line, getattr(socket, "MSG_NOSIGNAL", 0))
            except OSError:
                self._close()
                self._next_try = time.monotonic() + 1

    def _close(self) -> None:
        if self._socket is not None:
            self._socket.close()
        self._socket = None

    def leave_to_parent(self) -> None:
        self._lock = threading.RLock()
        self._close()
        self._next_try = 0.0


connection = Connection()
os.register_at_fork(after_in_child=connection.leave_to_parent)
# Each phase has a lane to itself, so that it may end on another thread or in another task.
lanes = itertools.count()


def wait_for_the_gpu() -> None:
    """PyTorch only queues its work, which would otherwise count for a later phase."""
    torch = sys.modules.get("torch")
    cuda = getattr(torch, "cuda", None)
    if cuda is not None and cuda.is_initialized():
        # Waiting would spoil the graph that is being captured.
        if not getattr(cuda, "is_current_stream_capturing", bool)():
            cuda.synchronize()
    elif torch is not None and sys.platform == "darwin" and torch.backends.mps.is_available():
        torch.mps.synchronize()


class phase:
    """Marks a block, or each call of a function, for `wattlab exec` or the window.

    It does next to nothing when no Wattlab is listening.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        # Of each entry that has not ended, or None where nobody was listening.
        self._lanes: list[int | None] = []

    def __enter__(self) -> None:
        lane = next(lanes) if connection.is_open() else None
        if lane is not None:
            wait_for_the_gpu()
            now = time.clock_gettime_ns(CLOCK)
            connection.send(b"+%d %d %s\n" % (lane, now, one_line(self._name)))
        self._lanes.append(lane)

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if (lane := self._lanes.pop()) is None:
            return
        try:
            if error is None:
                wait_for_the_gpu()
        finally:
            connection.send(b"-%d %d\n" % (lane, time.clock_gettime_ns(CLOCK)))

    def __call__(self, function: Function) -> Function:
        """A coroutine or a generator does its work after the call has returned."""

        def call(*args: Any, **keys: Any) -> Any:
            with phase(self._name):
                return function(*args, **keys)

        async def await_result(*args: Any, **keys: Any) -> Any:
            with phase(self._name):
                return await function(*args, **keys)

        def generate(*args: Any, **keys: Any) -> Any:
            with phase(self._name):
                return (yield from function(*args, **keys))

        if inspect.isasyncgenfunction(function):
            raise TypeError("use `with wattlab.phase(…)` inside an asynchronous generator")
        marked: Callable[..., Any] = call
        if inspect.iscoroutinefunction(function):
            marked = await_result
        elif inspect.isgeneratorfunction(function):
            marked = generate
        return cast(Function, functools.wraps(function)(marked))
