"""Writes TOML for the command, which lays it out properly before anyone sees it."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence

import numpy as np

from ._command import Error


def document(table: Mapping[str, object]) -> str:
    return "".join(f"{pair}\n" for pair in pairs(table))


def pairs(table: Mapping[str, object]) -> list[str]:
    return [
        f"{text(str(key))} = {literal(item)}" for key, item in table.items() if item is not None
    ]


def text(value: str) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def literal(value: object) -> str:
    if isinstance(value, (np.generic, np.ndarray)):
        value = value.tolist()
    if isinstance(value, os.PathLike):
        value = os.path.abspath(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int):
        # TOML's integers are signed, and an expression's need not be.
        return str(int(value)) if -(2**63) <= value < 2**63 else text(str(value))
    if isinstance(value, float):
        return repr(value)
    if isinstance(value, str):
        return text(value)
    if isinstance(value, Mapping):
        return "{" + ", ".join(pairs(value)) + "}"
    if isinstance(value, Sequence):
        return "[" + ", ".join(map(literal, value)) + "]"
    raise Error(f"a number, a text or a list is needed, and not {value!r}")
