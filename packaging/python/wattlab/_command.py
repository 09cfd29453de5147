"""The one `wattlab python` process, which keeps its compilers warm between calls."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import shutil
import subprocess
import sys
import threading
from typing import Any

Json = dict[str, Any]

PROTOCOL = 1


class Error(Exception):
    """Bad input, or a missing device or tool. `diagnostics` has the file and line of each cause."""

    def __init__(self, message: str, diagnostics: list[Json] | None = None) -> None:
        super().__init__(message)
        self.diagnostics = diagnostics or []


class Command:
    """It ends when its input closes, and so with this interpreter, however that ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        self._environment: dict[str, str] = {}

    def call(self, request: Json, python: str | None = None) -> Json:
        """`python` is the interpreter for Triton and references, if it must be a certain one."""
        if "WATTLAB_COMPILING" in os.environ:
            # This file is being run for its kernels, and would otherwise start itself for ever.
            raise SystemExit(0)
        environment = dict(os.environ)
        environment.pop("PYTEST_CURRENT_TEST", None)
        environment["WATTLAB_PYTHON"] = python or os.getenv("WATTLAB_PYTHON") or sys.executable
        with self._lock:
            try:
                is_running = self._process is not None and self._process.poll() is None
                if not is_running or environment != self._environment:
                    self._start(environment)
                return self._exchange(request)
            except BaseException:
                # After Ctrl-C, this is what stops the kernel.
                self.stop()
                raise

    def _start(self, environment: dict[str, str]) -> None:
        self.stop()
        name = environment.get("WATTLAB") or "wattlab"
        program = shutil.which(name)
        if program is None:
            raise Error(f"cannot find {name}; put the command on PATH, or set WATTLAB to its path")
        self._environment = environment
        self._process = subprocess.Popen(
            [program, "python"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
            start_new_session=True,
        )
        if self._exchange({"call": "hello"}).get("protocol") != PROTOCOL:
            raise Error(f"{program} is of another release than this package")

    def _exchange(self, request: Json) -> Json:
        process = self._process
        assert process and process.stdin and process.stdout
        with contextlib.suppress(BrokenPipeError):
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
        line = process.stdout.readline()
        if not line.startswith(b"{"):
            raise Error("the wattlab command did not answer; it may be older than this package")
        answer: Json = json.loads(line)
        return answer

    def stop(self) -> None:
        process, self._process = self._process, None
        if process is None:
            return
        for stream in (process.stdin, process.stdout):
            with contextlib.suppress(OSError):
                assert stream
                stream.close()
        try:
            process.wait(timeout=2)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def leave_to_parent(self) -> None:
        """A forked child must not hold the pipes open."""
        self._lock = threading.Lock()
        process, self._process = self._process, None
        if process and process.stdin and process.stdout:
            # Closing the streams would wait for their locks, which another thread may have held.
            with open(os.devnull, "r+b") as nothing:
                for stream in (process.stdin, process.stdout):
                    os.dup2(nothing.fileno(), stream.fileno(), inheritable=False)
            process.returncode = 0


command = Command()
atexit.register(command.stop)
os.register_at_fork(after_in_child=command.leave_to_parent)


def raise_if_refused(answer: Json) -> Json:
    if answer.get("status") == "error":
        raise Error(answer["messages"].strip().removeprefix("error: "), answer.get("diagnostics"))
    return answer
