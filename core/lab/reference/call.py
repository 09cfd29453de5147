"""Calls a reference for Wattlab: `call.py REQUEST.json` writes `reply.json` beside the request."""

from __future__ import annotations

import inspect
import json
import os
import runpy
import signal
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Callable

Json = dict[str, Any]


class Refusal(Exception):
    """The function cannot be used as a reference."""

    def __init__(self, message: str, function: Callable[..., object] | None = None) -> None:
        super().__init__(message)
        self.code = getattr(inspect.unwrap(function), "__code__", None) if function else None


def is_users(path: str) -> bool:
    """Whether a file is neither Python's, a package's, the system's nor this call's own."""
    foreign = [os.path.dirname(os.__file__), os.path.dirname(__file__), "/proc", "/sys", "/dev"]
    return (
        os.path.isfile(path)
        and not {"site-packages", "dist-packages"} & set(Path(path).parts)
        and not any(Path(path).is_relative_to(folder) for folder in foreign)
    )


class FileWatcher:
    """Notes the files that the answer may depend on."""

    def __init__(self) -> None:
        self.read: set[str] = set()
        self.written: set[str] = set()
        sys.addaudithook(self.hear)

    def hear(self, event: str, details: tuple[Any, ...]) -> None:
        if event == "open" and not isinstance(details[0], int):
            writes = details[2] & (os.O_WRONLY | os.O_RDWR)
            (self.written if writes else self.read).add(os.path.abspath(os.fsdecode(details[0])))

    def files(self) -> list[str]:
        modules = {
            vars(module).get("__file__")
            for module in list(sys.modules.values())
            if inspect.ismodule(module)
        }
        paths = {path for path in modules if isinstance(path, str)} | self.read
        return sorted(filter(is_users, paths - self.written))


def load_values(inputs: list[Json]) -> Json:
    """A name such as `span.data` becomes an attribute of `span`."""
    import numpy as np

    root = SimpleNamespace()
    for item in inputs:
        if "value" in item:
            value = item["value"]
        elif "file" in item:
            value = np.load(item["file"])
            value = value.item() if item["scalar"] else value
        else:
            value = np.zeros(item["shape"], item["dtype"])
        *parents, name = item["name"].split(".")
        holder = root
        for parent in parents:
            holder = vars(holder).setdefault(parent, SimpleNamespace())
        vars(holder)[name] = value
    return vars(root)


def choose_arguments(function: Callable[..., object], values: Json, offered: list[str]) -> Json:
    chosen = {}
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind == parameter.VAR_KEYWORD:
            return values
        if name in values:
            chosen[name] = values[name]
        elif parameter.default is parameter.empty and parameter.kind != parameter.VAR_POSITIONAL:
            message = f"the reference takes {name}, which is no argument or parameter; there are "
            raise Refusal(message + (", ".join(offered) or "none"), function)
    return chosen


def wanted_names(function: Callable[..., object]) -> list[str] | None:
    """None stands for all."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
        return None
    return list(parameters)


def save_answers(answers: object, function: Callable[..., object], folder: Path) -> list[Json]:
    import numpy as np

    if not isinstance(answers, dict) or not answers:
        found = "an empty dict" if isinstance(answers, dict) else type(answers).__name__
        message = f"the reference must return a dict such as {{'y': values}}, and not {found}"
        raise Refusal(message, function)
    saved: list[Json] = []
    for name, values in answers.items():
        array = np.asarray(values)
        if array.dtype.kind not in "biuf":
            message = f"the reference's {name} holds {array.dtype}, and not real numbers"
            raise Refusal(message, function)
        file = folder / f"answer{len(saved)}.npy"
        np.save(file, array.astype(np.float64) if array.dtype.itemsize > 8 else array)
        saved.append({"name": str(name), "file": str(file)})
    return saved


def call(request: Json, folder: Path) -> Json:
    values = load_values(request["inputs"])
    watcher = FileWatcher()
    script = Path(request["script"])
    sys.argv = [str(script)]
    sys.path[0] = str(script.parent)
    os.chdir(script.parent)
    function = runpy.run_path(str(script), run_name=script.stem).get(request["function"])
    if not callable(function):
        raise Refusal(f"there is no function named {request['function']}")
    answers = function(**choose_arguments(function, values, request["offered"]))
    return {
        "answers": save_answers(answers, function, folder),
        "names": wanted_names(function),
        "files": watcher.files(),
    }


def describe(error: BaseException) -> Json:
    """The message, and the places in the user's code that led to it, the innermost first."""
    if isinstance(error, Refusal):
        code = error.code
        return {
            "error": str(error),
            "places": [[code.co_filename, code.co_firstlineno]] if code else [],
        }
    frames = traceback.extract_tb(error.__traceback__)
    places = [[frame.filename, frame.lineno or 0] for frame in frames if is_users(frame.filename)]
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError) and is_users(error.filename or ""):
        places.append([error.filename or "", error.lineno or 0])
        message = f"{type(error).__name__}: {error.msg}"
    if isinstance(error, ModuleNotFoundError):
        message += f". Install it for {sys.executable}, or set WATTLAB_PYTHON to a Python with it"
    return {"error": message, "places": places[::-1]}


def main() -> None:
    path = Path(sys.argv[1])
    request = json.loads(path.read_text(encoding="utf-8"))
    # Wattlab stops this process in time, unless it is killed itself.
    signal.alarm(request["seconds"])
    try:
        reply = call(request, path.parent)
    except (Exception, SystemExit) as error:  # noqa: BLE001
        reply = describe(error)
    path.with_name("reply.json").write_text(json.dumps(reply), encoding="utf-8")


if __name__ == "__main__":
    main()
