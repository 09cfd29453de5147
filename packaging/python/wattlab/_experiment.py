"""Writes a call's arguments as an experiment in a scratch folder."""

from __future__ import annotations

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from . import _grid, _toml, _triton
from ._arrays import Layout, as_array, layouts_told_to_kernel
from ._command import Error, Json, command, raise_if_refused
from ._scratch import scratch

# For each language: its suffix, and what only its sources have. Lua has nothing of the kind.
LANGUAGES = {
    "triton": (".py", r"^\s*@(triton\.)?jit\b"),
    "ptx": (".ptx", r"^\s*\.version\s+\d"),
    "cuda": (".cu", r"\b__global__\b|^\s*#\s*include\b"),
    "mil": (".mil", r"^\s*program\s*\(\d"),
    "mlir": (".mlir", r"\b(func|llvm|gpu)\.func\b"),
    "lua": (".lua", r"\bentry\b"),
}

TABLE_OF_KEY = {"arch": "cuda", "num_warps": "triton", "num_stages": "triton", "num_ctas": "triton"}
PATH_KEYS = {"reference", "include", "transform", "libraries", "file"}


def with_absolute_paths(value: Any, key: str = "") -> Any:
    if isinstance(value, Mapping):
        return {name: with_absolute_paths(item, name) for name, item in value.items()}
    if key in PATH_KEYS and isinstance(value, str):
        return os.path.abspath(value)
    if key in PATH_KEYS and isinstance(value, Sequence):
        return [os.path.abspath(item) for item in value]
    return value


def is_number(value: object) -> bool:
    return isinstance(value, (int, float, np.integer, np.floating, np.bool_))


class Experiment:
    """Its files last as long as this object."""

    def __init__(self, source: object, device: str | None = None, **given: Any) -> None:
        self.folder = scratch.folder_for(self)
        self.layouts: dict[str, Layout] = {}
        self.source = ""
        self.compile_ms = 0.0
        self.python = sys.executable if _triton.is_kernel(source) else None
        # The user's file, where the source is a copy of a function in it.
        self._original: str | None = None
        self.options: Json = {"device": device or ""}
        given = {key: value for key, value in given.items() if value is not None}
        if isinstance(source, (str, os.PathLike)) and os.fspath(source).lower().endswith(".toml"):
            self._use(os.path.abspath(source), given)
        else:
            self._write(source, given)
        self.name = given.get("entry") or Path(self.source).name

    def call(self, call: str, **request: object) -> Json:
        answer = command.call({"call": call, **self.options, **request}, self.python)
        if self._original:
            copy, original = (json.dumps(path)[1:-1] for path in (self.source, self._original))
            answer = json.loads(json.dumps(answer).replace(copy, original))
        return raise_if_refused(answer)

    def flags(self) -> list[str]:
        """The options, as the command line takes them."""
        names = [name for name in ("device", "variant", "entry", "timeout") if name in self.options]
        words = [f"--{name}={self.options[name]}" for name in names if self.options[name]]
        return words + [f"--set={one}" for one in self.options.get("set", [])]

    def _use(self, file: str, given: Json) -> None:
        self.source = self.options["file"] = file
        self.options["set"] = [
            f"{name}={value if isinstance(value, str) else _toml.literal(value)}"
            for name, value in given.pop("params", {}).items()
        ]
        if others := given.keys() - {"variant", "entry", "timeout"}:
            raise Error(f"{file} is a whole experiment, so it takes no {', '.join(sorted(others))}")
        self.options.update(given)

    def _write(self, source: object, given: Json) -> None:
        for key in ("args", "expect", "params", "globals", "sweep"):
            if not isinstance(given.get(key, {}), Mapping):
                raise Error(f"{key} must be a dict by name, and not {type(given[key]).__name__}")
        args, expect, params, variables, sweep = (
            dict(given.pop(key, {})) for key in ("args", "expect", "params", "globals", "sweep")
        )
        known, unknown = {**args, **params}, list(sweep)
        self.layouts = layouts_told_to_kernel(known)
        if _triton.is_kernel(source):
            copy = _triton.Copy(source, args)
            copy.move_constants(args, params, sweep)
            unknown += [name for name in copy.tuned if name not in params]
            self.source = str(scratch.source(copy.file_name, copy.text()))
            self._original = copy.original
            given.setdefault("entry", copy.name)
        else:
            self.source = self._find(source, given.pop("language", None))
        self.layouts.update(_triton.unpack_descriptors(args, params))
        if callable(given.get("grid")):
            given["grid"] = _grid.expressions(given["grid"], known, unknown)
        for key, table in TABLE_OF_KEY.items():
            if key in given:
                given[table] = {**given.get(table, {}), key: given.pop(key)}

        tolerance = {key: given.pop(key, None) for key in ("rtol", "atol")}
        lists: dict[str, list[Json]] = {
            "arg": [self._value(name, value) for name, value in args.items()],
            "global": [self._value(name, value) for name, value in variables.items()],
            "result": [{"name": name} for name in expect if name not in {**args, **variables}],
        }
        for spec in (spec for specs in lists.values() for spec in specs):
            if (name := spec["name"]) in expect:
                spec.update(tolerance, expect=self._expectation(name, expect[name]))
        keys = {**with_absolute_paths(given), "source": self.source, "params": params, **lists}
        file = self.folder / "experiment.toml"
        file.write_text(_toml.document({**keys, "sweep": sweep}), "utf-8", "replace")
        self.options.update(file=str(file), generated=True)
        self.compile_ms = self.call("fit").get("compile_ms") or 0.0

    def _find(self, source: object, language: str | None) -> str:
        if not isinstance(source, (str, os.PathLike)):
            raise Error(f"a file, source text or a @triton.jit function is needed, not {source!r}")
        text = os.fspath(source)
        if not isinstance(source, str) or os.path.exists(text) or not re.search(r"[\n({]", text):
            return os.path.abspath(text)
        likely = (name for name, (_, sign) in LANGUAGES.items() if re.search(sign, text, re.M))
        language = language or next(likely, None)
        if language not in LANGUAGES:
            raise Error(f"this is no file; for text, give language= one of {', '.join(LANGUAGES)}")
        return str(scratch.source("kernel" + LANGUAGES[language][0], text))

    def _save_array(self, name: str, array: Any) -> str:
        stem = re.sub(r"[^\w.]", "_", name)[:100]
        while (self.folder / f"{stem}.npy").exists():
            stem += "_"
        np.save(self.folder / f"{stem}.npy", np.asarray(array, order="C"))
        return str(self.folder / f"{stem}.npy")

    def _value(self, name: str, value: Any) -> Json:
        if isinstance(value, Mapping):
            spec: Json = {"name": name, **with_absolute_paths(value)}
            if isinstance(spec.get("fields"), Mapping):
                spec["fields"] = [self._value(*field) for field in spec["fields"].items()]
            return spec
        if isinstance(value, (bool, np.bool_)):
            kind = "bool" if self.source.endswith(".py") else None
            return {"name": name, "type": kind, "value": int(value)}
        if isinstance(value, (int, np.integer)) and 2**63 <= int(value) < 2**64:
            # An experiment's integers are signed.
            return {"name": name, "bytes": int(value).to_bytes(8, "little").hex()}
        if is_number(value):
            # Other numbers take the parameter's type.
            kind = {np.float16: "f16", np.float32: "f32"}.get(type(value))
            return {"name": name, "type": kind, "value": value}
        array, kind = as_array(name, value, as_bits=True)
        if name in self.layouts:
            array = self.layouts[name].place(name, array)
        return {"name": name, "type": kind, "file": self._save_array(name, array)}

    def _expectation(self, name: str, value: object) -> object:
        array, _ = as_array(f"what is expected of {name}", value, as_bits=False)
        if name in self.layouts:
            array = self.layouts[name].place(f"what is expected of {name}", array)
        if array.ndim == 0:
            return int(array) if array.dtype.kind == "b" else array.item()
        return self._save_array(f"{name}.expect", array)
