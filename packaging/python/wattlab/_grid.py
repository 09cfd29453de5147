"""Turns a grid given as a function of the parameters, as is usual in Triton, into expressions."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, Callable

from ._command import Error


def binary(operator: str, reflected: bool = False) -> Callable[[Symbol, object], Symbol]:
    def apply(self: Symbol, other: object) -> Symbol:
        left, right = (other, self) if reflected else (self, other)
        if operator == "/":
            left = f"1.0 * {left}"
        return Symbol(f"({left} {operator} {right})")

    return apply


class Symbol:
    """A parameter whose value is not known yet. Arithmetic on it writes an expression."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __str__(self) -> str:
        return self.text

    def __neg__(self) -> Symbol:
        return Symbol(f"(0 - {self})")

    def __ceil__(self) -> Symbol:
        return Symbol(f"ceil({self})")

    def __bool__(self) -> bool:
        raise TypeError(f"it branches on {self}")

    def __eq__(self, other: object) -> bool:
        raise TypeError(f"it compares {self}")

    __add__, __radd__ = binary("+"), binary("+", reflected=True)
    __sub__, __rsub__ = binary("-"), binary("-", reflected=True)
    __mul__, __rmul__ = binary("*"), binary("*", reflected=True)
    __truediv__, __rtruediv__ = binary("/"), binary("/", reflected=True)
    __floordiv__, __rfloordiv__ = binary("//"), binary("//", reflected=True)


def expressions(
    grid: Callable[[dict[str, Any]], Any], known: Mapping[str, Any], unknown: Iterable[str]
) -> list[object]:
    try:
        sizes = grid({**known, **{name: Symbol(name) for name in unknown}})
    except KeyError as error:
        raise Error(f"the grid reads {error}, which is no argument or parameter") from error
    except TypeError as error:
        advice = 'give it as text, such as "min(108, ceil_div(1000, BLOCK))"'
        raise Error(f"the grid cannot be followed ({error}); {advice}") from error
    sizes = sizes if isinstance(sizes, (tuple, list)) else [sizes]
    return [str(size) if isinstance(size, Symbol) else size for size in sizes]
