"""Copies a @triton.jit function, with all that it names, into a file of its own.

Running the file that it came from would run the user's tests or training again. The copy keeps each
function on its lines, so that errors and findings point into the original.
"""

from __future__ import annotations

import ast
import inspect
import math
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ._arrays import Layout, row_major_strides
from ._command import Error, Json


def is_kernel(value: object) -> bool:
    return type(value).__module__.startswith("triton.") and hasattr(value, "fn")


def layers_of(value: Any) -> list[Any]:
    """The decorators' objects from the outermost, and last the plain function."""
    return [value, *layers_of(value.fn)] if is_kernel(value) else [value]


def is_tritons(value: object, kind: str) -> bool:
    return type(value).__module__.startswith("triton.") and type(value).__name__ == kind


def unpack_descriptors(args: Json, params: Json) -> dict[str, Layout]:
    """An experiment has a TensorDescriptor as a buffer of its shape, and a parameter."""
    layouts = {}
    for name, value in list(args.items()):
        if not is_tritons(value, "TensorDescriptor"):
            continue
        args[name], base = value.base, Layout.of(value.base)
        block = ", ".join(map(str, value.block_shape))
        params[name] = f"descriptor({block}, padding={getattr(value, 'padding', 'zero')!r})"
        shape, strides = tuple(value.shape), tuple(value.strides)
        if (shape, strides) == (base.shape, base.strides):
            continue
        if strides != row_major_strides(shape) or math.prod(shape) != math.prod(base.buffer_shape):
            raise Error(f"the descriptor {name} must cover all of its tensor, row by row")
        layouts[name] = Layout(base.shape, base.strides, shape)
    return layouts


def free_names(*trees: ast.AST) -> list[str]:
    nodes = [node for tree in trees for node in ast.walk(tree)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    bound = {node.arg for node in nodes if isinstance(node, ast.arg)}
    bound |= {node.id for node in names if not isinstance(node.ctx, ast.Load)}
    return list(dict.fromkeys(node.id for node in names if node.id not in bound))


class Copy:
    def __init__(self, kernel: object, args: Json) -> None:
        self._has_descriptors = any(is_tritons(one, "TensorDescriptor") for one in args.values())
        self._layers = layers_of(kernel)
        function = self._layers[-1]
        self._file: str = function.__code__.co_filename
        self.name: str = function.__name__
        self.file_name = Path(self._file).name if self._file.endswith(".py") else "kernel.py"
        self.original = self._file if Path(self._file).is_file() else None
        configs = [config for layer in self._layers for config in getattr(layer, "configs", [])]
        self.tuned = list(dict.fromkeys(key for config in configs for key in config.all_kwargs()))
        self._preamble = ["import triton", "import triton.language as tl"]
        self._named = {"triton", "tl"}
        # Each function's first line in the original, or 0, and its lines.
        self._definitions: list[tuple[int, list[str]]] = []
        self._aliases: list[str] = []
        self._define(kernel)

    def move_constants(self, args: Json, params: Json, sweep: Json) -> None:
        """Triton takes constants among the arguments, and an experiment among the parameters."""
        for name, parameter in inspect.signature(self._layers[-1]).parameters.items():
            if name in args and (args[name] is None or "constexpr" in str(parameter.annotation)):
                params[name] = args.pop(name)
        params.update({name: self._as_param(value) for name, value in params.items()})
        sweep.update({name: list(map(self._as_param, values)) for name, values in sweep.items()})

    def text(self) -> str:
        definitions = sorted(self._definitions, key=lambda one: one[0] or sys.maxsize)
        has_room = definitions[0][0] > len(self._preamble)
        lines = list(self._preamble) if has_room else ["; ".join(self._preamble)]
        for first_line, definition in definitions:
            if 0 < first_line <= len(lines):
                self.original = None
            lines += [""] * (first_line - 1 - len(lines) if first_line else 2) + definition
        return "\n".join(lines + self._aliases) + "\n"

    def _as_param(self, value: Any) -> object:
        if is_tritons(value, "constexpr"):
            return self._as_param(value.value)
        if is_kernel(value):
            return "@" + self._spell(value)
        needs_text = value is None or isinstance(value, tuple) or is_tritons(value, "dtype")
        return self._spell(value) if needs_text else value

    def _spell(self, value: Any) -> str:
        """An expression that gives the value in the copy."""
        if is_tritons(value, "constexpr"):
            return f"tl.constexpr({self._spell(value.value)})"
        if is_tritons(value, "dtype"):
            return repr(value).replace("triton.language.", "tl.")
        if isinstance(value, (tuple, list)):
            return "(" + "".join(f"{self._spell(item)}, " for item in value) + ")"
        if isinstance(value, float):
            return f"float('{float(value)}')"
        if value is None or isinstance(value, (bool, int, str)):
            return repr(value)
        function = layers_of(value)[-1]
        name: str = getattr(function, "__name__", "")
        module = sys.modules.get(getattr(function, "__module__", ""))
        is_here = inspect.isfunction(function) and function.__code__.co_filename == self._file
        if module and module.__name__ != "__main__" and not is_here and name in vars(module):
            self._import(module, f"from {module.__name__} import {name}")
        elif inspect.isfunction(function) and name.isidentifier():
            self._define(value)
        else:
            raise Error(f"{self.name} uses {value!r}, which cannot be written into a file")
        return name

    def _import(self, module: Any, statement: str) -> None:
        file = Path(getattr(module, "__file__", None) or "site-packages")
        statements = [statement]
        if not {"site-packages", "dist-packages"} & set(file.parts):
            root = file.parents[module.__name__.count(".") + (file.stem == "__init__")]
            statements.insert(0, f"import sys; sys.path.append({str(root)!r})")
        self._preamble += [one for one in statements if one not in self._preamble]

    def _bind(self, names: Iterable[str], scope: Json) -> None:
        for name in names:
            if name in self._named or name not in scope:
                continue
            value = scope[name]
            if inspect.ismodule(value):
                self._import(value, f"import {value.__name__} as {name}")
            elif (spelled := self._spell(value)) != name:
                is_function = inspect.isfunction(layers_of(value)[-1])
                (self._aliases if is_function else self._preamble).append(f"{name} = {spelled}")
            self._named.add(name)

    def _define(self, value: object) -> None:
        *wrappers, function = layers_of(value)
        if function.__name__ in self._named:
            return
        self._named.add(function.__name__)
        # Triton has the text as it was imported, and the file may have changed since.
        if wrappers and hasattr(wrappers[-1], "raw_src"):
            lines, first_line = wrappers[-1].raw_src, wrappers[-1].starting_line_number
        else:
            lines, first_line = inspect.getsourcelines(function)
        text = textwrap.dedent("".join(lines))
        tree = ast.parse(text).body[0]
        assert isinstance(tree, ast.FunctionDef)
        scope = {**function.__globals__, **inspect.getclosurevars(function).nonlocals}
        self._bind(free_names(tree.args, *tree.body), scope)
        heuristics = [one for one in tree.decorator_list if "heuristics(" in ast.unparse(one)]
        self._bind(free_names(*heuristics), scope)
        decorators = [self._decorator(wrapper, heuristics) for wrapper in wrappers]
        first_line += tree.lineno - 1 - len(decorators)
        is_here = function.__code__.co_filename == self._file
        self._definitions.append(
            (
                max(first_line, 1) if is_here else 0,
                decorators + text.splitlines()[tree.lineno - 1 :],
            )
        )

    def _decorator(self, wrapper: Any, heuristics: list[ast.expr]) -> str:
        if hasattr(wrapper, "configs"):
            configs = ", ".join(map(self._config, wrapper.configs))
            prune = wrapper.early_config_prune
            pruning = (
                f", prune_configs_by={{'early_config_prune': {self._spell(prune)}}}"
                if prune
                else ""
            )
            return f"@triton.autotune([{configs}], key=[]{pruning})"
        if hasattr(wrapper, "values"):
            if not heuristics:
                raise Error(f"{self.name} must have its heuristics as a decorator")
            return "@" + ast.unparse(heuristics.pop(0))
        if not hasattr(wrapper, "run"):
            return "@triton.constexpr_function"
        names = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
        settings = [
            f"{name}={value!r}" for name in names if (value := getattr(wrapper, name, None))
        ]
        return f"@triton.jit({', '.join(settings)})" if settings else "@triton.jit"

    def _config(self, config: Any) -> str:
        constants = ", ".join(
            f"{key!r}: {self._spell(item)}" for key, item in config.kwargs.items()
        )
        options = {
            key: item for key, item in config.all_kwargs().items() if key not in config.kwargs
        }
        if config.pre_hook and self._has_descriptors:
            options["pre_hook"] = config.pre_hook
        settings = "".join(f", {key}={self._spell(item)}" for key, item in options.items())
        return f"triton.Config({{{constants}}}{settings})"
