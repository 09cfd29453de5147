"""Compiles a Triton kernel for Wattlab: `compile.py REQUEST.json` writes `reply.json` beside it."""

from __future__ import annotations

import ast
import gc
import importlib
import inspect
import json
import linecache
import math
import os
import re
import sys
import threading
import time
import traceback
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

Json = dict[str, Any]

OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")

triton: Any = None


class Launched(BaseException):
    """The file has got as far as launching a kernel itself."""


class Driver:
    """Stands in for the GPU, which Triton asks only for its architecture until a launch."""

    def __init__(self, architecture: int) -> None:
        target = importlib.import_module("triton.backends.compiler").GPUTarget
        self.get_current_target = lambda: target("cuda", architecture, 32)
        self.get_current_device = lambda: 0
        self.get_current_stream = lambda device=None: 0
        self.get_active_torch_device = lambda: importlib.import_module("torch").device("cpu")


class Buffer:
    """What Triton and a kernel's heuristics ask of a tensor."""

    def __init__(self, type_name: str, shape: list[int]) -> None:
        self.dtype = triton.language.dtype(type_name)
        self.shape, self.ndim = tuple(shape), len(shape)

    def data_ptr(self) -> int:
        return 0

    def numel(self) -> int:
        return math.prod(self.shape)

    def size(self, axis: int | None = None) -> Any:
        return self.shape if axis is None else self.shape[axis]

    def stride(self, axis: int | None = None) -> Any:
        strides = tuple(math.prod(self.shape[i + 1 :]) for i in range(self.ndim))
        return strides if axis is None else strides[axis]


def is_users(path: str) -> bool:
    foreign = (os.path.dirname(os.__file__), os.path.dirname(__file__))
    is_installed = {"site-packages", "dist-packages"} & set(Path(path).parts)
    return os.path.isabs(path) and not is_installed and not path.startswith(foreign)


def line_of(jit: Any) -> int:
    """Of its `def`."""
    lines = [line.lstrip().startswith("def ") for line in jit.raw_src]
    return int(jit.starting_line_number + lines.index(True))


class Kernel:
    """A @triton.jit function, and the decorators around it."""

    def __init__(self, outermost: Any) -> None:
        self.layers = [outermost]
        while not isinstance(self.layers[-1], triton.runtime.JITFunction):
            self.layers.append(self.layers[-1].fn)
        self.jit = self.layers[-1]
        self.function = self.jit.fn
        self.line = line_of(self.jit)
        self.tuner = next((one for one in self.layers if hasattr(one, "configs")), None)
        self.heuristics = [one for one in self.layers if hasattr(one, "values")]
        self.tree = ast.parse(self.jit.src)

    def passed(self, request: Json) -> list[str]:
        """The parameters that an [[arg]] is for."""
        given = {argument["name"] for argument in request["arguments"]}
        others = {name for one in self.heuristics for name in one.values}
        others |= {name for one in getattr(self.tuner, "configs", []) for name in one.kwargs}
        others |= {name for name, value in request["params"].items() if value == "None"}
        is_by_name = given <= set(self.jit.arg_names)
        return [
            one.name
            for one in self.jit.params
            if not one.is_constexpr
            and (one.name in given or not (one.name in others or (one.has_default and is_by_name)))
        ]

    def likely_pointers(self) -> set[str]:
        """For a start, where there are no arguments to tell."""
        assigned = {
            target.id: node.value
            for node in reversed(list(ast.walk(self.tree)))
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Name)
        }

        def base(node: ast.expr) -> str:
            while isinstance(node, ast.BinOp):
                node = node.left
            name = getattr(node, "id", "")
            is_local = name in assigned and name not in self.jit.arg_names
            return base(assigned.pop(name)) if is_local else name

        accesses = re.compile(r"\b(load|store|atomic_\w+|make_block_ptr|make_tensor_descriptor)$")
        calls = [node for node in ast.walk(self.tree) if isinstance(node, ast.Call) and node.args]
        found = {base(call.args[0]) for call in calls if accesses.search(ast.unparse(call.func))}
        return found | {name for name in self.jit.arg_names if "ptr" in name.lower()}


def run_file(file: str, text: str) -> Json:
    """As a module, and only until it launches a kernel or exits."""

    def launch(*_: object, **__: object) -> None:
        raise Launched

    triton.runtime.KernelInterface.__getitem__ = lambda self, grid: launch
    # Triton reads a function's source from here, and an editor's may not have been saved.
    linecache.cache[file] = (len(text), None, [line + "\n" for line in text.split("\n")], file)
    module = sys.modules["wattlab_kernel"] = ModuleType("wattlab_kernel")
    module.__file__ = file
    sys.argv, sys.path[0] = [file], os.path.dirname(file)
    try:
        exec(compile(text, file, "exec", dont_inherit=True), vars(module))
    except (Launched, SystemExit) as end:
        if getattr(end, "code", None):
            raise
    return vars(module)


def as_param(value: Any) -> Any:
    if isinstance(value, triton.language.constexpr):
        return as_param(value.value)
    if isinstance(value, triton.runtime.JITFunction):
        return "@" + value.__name__
    is_plain = isinstance(value, (int, str)) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else repr(value).replace("triton.language.", "tl.")


def as_constant(value: Any, names: Json) -> Any:
    """An experiment has only numbers and text, so text may spell out what it cannot hold."""
    if not isinstance(value, str):
        return value
    if value in ("inf", "-inf", "nan"):
        return float(value)
    if value.startswith("@") and value[1:] in names:
        return names[value[1:]]
    if re.fullmatch(r"tl\.\w+", value):
        return getattr(triton.language, value[3:])
    return ast.literal_eval(value) if re.fullmatch(r"None|\([-\d, .]*\)", value) else value


def bind(kernel: Kernel, request: Json) -> Json | None:
    """A stand-in for each argument. None where they do not fit, which Wattlab explains."""
    passed, given = kernel.passed(request), request["arguments"]
    by_name = {argument["name"]: argument for argument in given}
    if not by_name.keys() >= set(passed):
        if len(given) != len(passed):
            return None
        by_name = dict(zip(passed, given))
    values: Json = {}
    for parameter in (one for one in kernel.jit.params if one.name in passed):
        argument = by_name[parameter.name]
        if "shape" in argument:
            values[parameter.name] = Buffer(argument["type"], argument["shape"])
            continue
        values[parameter.name] = as_constant(argument["value"], {})
        if argument.get("type") == "int1":
            values[parameter.name] = bool(argument["value"])
        elif "type" in argument and not parameter.annotation:
            parameter.annotation = argument["type"].replace("uint", "u").replace("int", "i")
    return values


def configurations(kernel: Kernel, values: Json | None, constants: Json) -> list[Json]:
    if kernel.tuner is None:
        return []
    configs = kernel.tuner.configs
    if kernel.tuner.early_config_prune and values is not None:
        known = {**constants, **values}
        configs = kernel.tuner.early_config_prune(configs, known, **known) or configs
    every = [config.all_kwargs() for config in configs]
    names = dict.fromkeys(name for one in every for name in one if name != "ir_override")
    if all(one.get("num_ctas", 1) == 1 for one in every):
        names.pop("num_ctas", None)
    defaults = {one.name: one.default for one in kernel.jit.params if one.has_default}
    return [{name: as_param({**defaults, **one}.get(name)) for name in names} for one in every]


def placed_in_source(ptx: str, file: str) -> str:
    """Gives each `.loc` its innermost place in the kernel's own file.

    Triton says only in a comment where inlined code was called from. Its cache may also hold the
    same kernel from a file that was elsewhere.
    """
    own = re.search(r"\.entry\b.*?\.loc\s+(\d+)\s[^\n]*?(?:// ([^\n]*?):\d+:\d+|\n)", ptx, re.S)
    if own is None:
        return ptx
    number, name = own.groups("")
    call = re.compile(rf"@\[ {re.escape(name)}:(\d+):(\d+)")

    def place(mark: re.Match[str]) -> str:
        caller = call.search(mark[4])
        if mark[1] != number and caller is None:
            return mark[0]
        line, column = mark.group(2, 3) if mark[1] == number or not caller else caller.groups()
        # Triton counts columns from 0.
        return f".loc\t{number} {line} {int(column) + 1}{mark[4]}"

    ptx = re.sub(r"\.loc\s+(\d+) (\d+) (\d+)(.*)", place, ptx)
    return re.sub(rf'(\.file\s+{number}\s+)".*"', lambda line: f'{line[1]}"{file}"', ptx)


def listing(title: str, text: str) -> Json:
    """The IR without its locations, and for each of its lines that of the kernel's file."""
    places = dict(re.findall(r"^(#loc\d*) = loc\((.*)\)$", text, re.M))
    own = re.search(r'"[^"]*"(?=:\d)', places.get("#loc", ""))

    def line_in(place: str) -> int:
        if found := re.match(r'("[^"]*"):(\d+)', place):
            return int(found[2]) if own and found[1] == own[0] else 0
        inner = (line_in(places.get(name, "")) for name in re.findall(r"#loc\d*", place))
        return next(filter(None, inner), 0)

    lines = [line for line in text.splitlines() if not line.startswith("#loc")]
    location = re.compile(r" loc\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")
    return {
        "title": title,
        "text": "".join(location.sub("", line) + "\n" for line in lines),
        "lines": [line_in((location.findall(line) or [""])[-1]) for line in lines],
    }


def build(kernel: Kernel, values: Json, settings: Json) -> Json:
    values = {
        **{name: settings[name] for name in kernel.jit.arg_names if name in settings},
        **values,
    }
    values.update({name: settings[name] for name in OPTIONS if settings.get(name) is not None})
    defaults = {one.name: one.default for one in kernel.jit.params if one.has_default}
    for layer in kernel.heuristics:
        for name, rule in layer.values.items():
            values[name] = rule({**defaults, **values})
    compiled = kernel.jit.run(grid=(1,), warmup=True, **values)
    metadata = compiled.metadata
    stages = {"ttir": "Triton IR", "ttgir": "TritonGPU IR"}
    return {
        "symbol": metadata.name,
        "ptx": compiled.asm["ptx"],
        "listings": [
            listing(title, compiled.asm[key])
            for key, title in stages.items()
            if key in compiled.asm
        ],
        "types": compiled.src.signature,
        "warps": metadata.num_warps,
        "ctas": metadata.num_ctas,
        "shared_bytes": metadata.shared,
        "scratch_bytes": getattr(metadata, "global_scratch_size", 0),
    }


def answer(request: Json) -> Json:
    file = request["file"]
    triton.runtime.driver.set_active(Driver(request["architecture"]))
    names = run_file(file, request["text"])
    modules = [
        vars(one).get("__file__") for one in list(sys.modules.values()) if inspect.ismodule(one)
    ]
    files = sorted({path for path in modules if path and path != file and is_users(path)})
    kinds = triton.runtime.KernelInterface
    kernels = {name: Kernel(value) for name, value in names.items() if isinstance(value, kinds)}
    called = {getattr(node, "id", "") for one in kernels.values() for node in ast.walk(one.tree)}
    own = {name: one for name, one in kernels.items() if one.function.__code__.co_filename == file}
    uncalled = [name for name in own or kernels if name not in called]
    reply: Json = {"files": files, "default_entry": uncalled[0] if len(uncalled) == 1 else ""}
    chosen = request["entry"] or reply["default_entry"]
    reply["entries"] = [
        {
            "name": name,
            "line": kernel.line if name in own else 0,
            "parameters": kernel.passed(request),
            "pointers": sorted(kernel.likely_pointers()),
        }
        for name, kernel in kernels.items()
        if name in uncalled or name == chosen
    ]
    if chosen not in kernels:
        return reply
    kernel, values = kernels[chosen], bind(kernels[chosen], request)
    params = {**request["options"], **request["params"]}
    constants = {name: as_constant(value, names) for name, value in params.items()}
    every = configurations(kernel, values, constants)
    agreeing = (
        one for one in every if all(params.get(key, item) == item for key, item in one.items())
    )
    first = next(agreeing, every[0] if every else {})
    known = {*first, *params, *(name for one in kernel.heuristics for name in one.values)}
    needed = (one.name for one in kernel.jit.params if one.is_constexpr and not one.has_default)
    unknown = [name for name in needed if name not in known]
    reply.update(entry=chosen, configurations=every, configuration=first, unknown=unknown)
    if values is not None and not unknown:
        constants = {
            **{name: as_constant(value, names) for name, value in first.items()},
            **constants,
        }
        built = reply["compiled"] = build(kernel, values, constants)
        built["ptx"] = placed_in_source(built["ptx"], kernel.function.__code__.co_filename)
    return reply


def describe(error: BaseException) -> Json:
    """The message, and the places in the user's code that led to it, the innermost first."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [[one.filename, one.lineno or 0, 0] for one in frames if is_users(one.filename)]
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        places.append([error.filename or "", error.lineno or 0, error.offset or 0])
        message = f"{type(error).__name__}: {error.msg}"
    functions = [one for one in gc.get_objects() if type(one) is triton.runtime.JITFunction]
    cause: Any = error
    while isinstance(cause, triton.CompilationError):
        for jit in (one for one in functions if one.src == cause.src):
            if is_users(path := jit.fn.__code__.co_filename):
                node = (
                    cause.node
                    if hasattr(cause.node, "lineno")
                    else SimpleNamespace(lineno=1, col_offset=-1)
                )
                indent = len(jit.raw_src[0]) - len(jit.raw_src[0].lstrip())
                places.append([path, line_of(jit) + node.lineno - 1, indent + node.col_offset + 1])
                break
        inner = cause.__cause__
        message = cause.error_message or (
            f"{type(inner).__name__}: {inner}" if inner else "static_assert failed"
        )
        message = re.sub(r"^(\w+Error)\((['\"])(.*)\2\)$", r"\1: \3", message)
        cause = inner
    return {"error": message, "places": places[::-1]}


def end_with(parent: int) -> None:
    """Stop kills the runner, which then cannot end this process."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os.killpg(0, 9)


def main() -> None:
    global triton
    path = Path(sys.argv[1])
    request = json.loads(path.read_text(encoding="utf-8"))
    threading.Thread(target=end_with, args=[request["parent"]], daemon=True).start()
    for name in ("TRITON_INTERPRET", "TRITON_DISABLE_LINE_INFO", "TRITON_STORE_BINARY_ONLY"):
        os.environ.pop(name, None)
    os.environ["WATTLAB_COMPILING"] = "1"
    try:
        triton = importlib.import_module("triton")
    except ImportError as error:
        reply: Json = {"missing": f"{sys.executable} cannot import it: {error}"}
    else:
        try:
            reply = answer(request)
        except (Exception, SystemExit) as error:  # noqa: BLE001
            reply = describe(error)
    path.with_name("reply.json").write_text(json.dumps(reply), encoding="utf-8")
    sys.stdout.flush()
    # Unloading Triton, or the file's own threads, would only delay the answer.
    os._exit(0)


if __name__ == "__main__":
    main()
