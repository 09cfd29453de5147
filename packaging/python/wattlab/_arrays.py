"""NumPy arrays and PyTorch tensors as the buffers that a kernel gets."""

from __future__ import annotations

import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from ._command import Error

# The types that NumPy lacks, by their names in PyTorch and ml_dtypes. Files hold their bits.
BITS = {
    "bfloat16": ("bf16", "int16"),
    "float8_e4m3fn": ("e4m3", "int8"),
    "float8_e5m2": ("e5m2", "int8"),
}


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_array(name: str, value: Any, as_bits: bool) -> tuple[Any, str | None]:
    """The elements, and their type where NumPy lacks it. It then has their bits, or float32."""
    kind, bits = BITS.get(str(getattr(value, "dtype", "")).removeprefix("torch."), (None, ""))
    try:
        if is_tensor(value):
            value = value.detach().cpu()
            if kind:
                value = (
                    value.view(getattr(sys.modules["torch"], bits)) if as_bits else value.float()
                )
            value = value.numpy()
        elif kind and not as_bits:
            value = value.astype(np.float32)
        array = np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise Error(f"{name} cannot be made an array: {error}") from error
    if kind and as_bits:
        return array.view(f"u{bits}"), kind
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        found = type(value).__name__ if array.dtype.kind == "O" else array.dtype
        raise Error(f"{name} must be a real number or an array of them, and not {found}")
    return array, None


def row_major_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


@dataclass(frozen=True)
class Layout:
    """Where an array's elements lie in a buffer that is not simply a row-major copy of it."""

    shape: tuple[int, ...]
    strides: tuple[int, ...]
    buffer_shape: tuple[int, ...]

    @staticmethod
    def of(array: Any) -> Layout:
        shape = tuple(array.shape)
        strides = tuple(
            array.stride() if is_tensor(array) else (one // array.itemsize for one in array.strides)
        )
        span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides))
        by_stride = tuple(size for _, size in sorted(zip(strides, shape), reverse=True))
        return Layout(shape, strides, by_stride if span == math.prod(shape) else (span,))

    def view(self, buffer: Any) -> Any:
        return as_strided(buffer, self.shape, [stride * buffer.itemsize for stride in self.strides])

    def place(self, name: str, array: Any) -> Any:
        if array.ndim > 0 and array.shape != self.shape:
            raise Error(f"{name} has the shape {array.shape}, and not {self.shape}")
        buffer = np.zeros(self.buffer_shape, array.dtype)
        self.view(buffer)[...] = array
        return buffer


def are_told(strides: tuple[int, ...], told: tuple[int, ...]) -> bool:
    """A kernel may take for granted the inner strides, or the one that is 1."""
    return told in (strides[: len(told)], tuple(one for one in strides if one != 1))


def layouts_told_to_kernel(values: Mapping[str, Any]) -> dict[str, Layout]:
    """The arrays whose own strides are passed too, so that a row-major copy would belie them.

    `stride_am`, `a_row_stride`, `sam` and `lda` are of `a` or `a_ptr`. A `stride` that names no
    array may be of any.
    """
    stems = {
        name: re.sub(r"ptr|_", "", name.lower())
        for name, value in values.items()
        if (is_tensor(value) or isinstance(value, np.ndarray)) and math.prod(value.shape) > 1
    }

    def names_array(name: str, stem: str) -> bool:
        if "stride" in name:
            return name.replace("stride", "").startswith(stem)
        return bool(re.fullmatch(r"ld{0}|s{0}.|{0}s\d".format(re.escape(stem)), name))

    told: dict[str | None, tuple[int, ...]] = {}
    for name, value in values.items():
        if isinstance(value, (int, np.integer)):
            plain = name.lower().replace("_", "")
            owners = [array for array, stem in stems.items() if names_array(plain, stem)]
            owner = max(owners, key=lambda array: len(stems[array]), default=None)
            if owner or "stride" in plain:
                told[owner] = (*told.get(owner, ()), int(value))
    layouts = {}
    for name in stems:
        layout, given = Layout.of(values[name]), told.get(name, told.get(None, ()))
        rank = len(layout.shape)
        runs = [given, *(given[at : at + rank] for at in range(len(given) - rank + 1))]
        usual = row_major_strides(layout.shape)
        if any(are_told(layout.strides, run) and not are_told(usual, run) for run in runs):
            if min(layout.strides) < 0:
                raise Error(f"{name} has a negative stride; pass a copy of it, and its strides")
            layouts[name] = layout
    return layouts
