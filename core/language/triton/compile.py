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
import struct
import sys
import threading
import time
import traceback
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn

Json = dict[str, Any]

OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
# The codes of the module `struct`, by the types in a kernel's signature.
PACKING = {"i1": "?", "u1": "?", "fp16": "e", "fp32": "f", "fp64": "d"}
PACKING |= dict(zip(("i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"), "bBhHiIqQ"))

triton: Any = None


class NeedsGpu(BaseException):
    """The file launches a kernel itself, or asks something of a GPU where there is none."""


def need_gpu(*_: object, **__: object) -> NoReturn:
    raise NeedsGpu


class Driver:
    """Names the architecture, which is all that Triton asks of a GPU until a launch."""

    def __init__(self, architecture: int) -> None:
        target = importlib.import_module("triton.backends.compiler").GPUTarget
        self.get_current_target = lambda: target("cuda", architecture, 32)
        self.get_current_device = lambda: 0
        self.get_current_stream = lambda device=None: 0

    def get_active_torch_device(self) -> Any:
        torch = importlib.import_module("torch")
        return torch.device("cuda:0" if torch.cuda.is_available() else "cpu")

    def __getattr__(self, name: str) -> Any:
        try:
            real = triton.runtime.driver.default
        except RuntimeError:
            need_gpu()
        return getattr(real, name)


def answer_for_pytorch(architecture: int) -> None:
    """Files choose their autotune lists by the architecture that PyTorch reports."""
    cuda = getattr(sys.modules.get("torch"), "cuda", None)
    if cuda is None or cuda._lazy_init is need_gpu:
        return
    cuda.get_device_capability = lambda device=None: divmod(architecture, 10)
    if not cuda.is_available():
        cuda._lazy_init = need_gpu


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


def names_in(statement: ast.AST) -> tuple[set[str], set[str]]:
    """The file's names that a statement at its top level sets, and those that it reads."""
    bound: set[str] = set()
    read: set[str] = set()
    for node in ast.walk(statement):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else bound).add(node.id)
        elif isinstance(node, ast.alias):
            bound.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef)):
            bound.add(node.name)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return {statement.name}, read - bound
    return bound, read


def has_kernel(statement: ast.stmt) -> bool:
    marks = (mark for node in ast.walk(statement) for mark in getattr(node, "decorator_list", []))
    return any("jit" in ast.unparse(mark) for mark in marks)


def needed_for_kernels(statements: list[ast.stmt]) -> set[ast.stmt]:
    """The definitions of kernels, and whatever sets a name that those come to read."""
    names = {one: names_in(one) for one in statements}
    needed = {one for one in statements if has_kernel(one) or "*" in names[one][0]}
    while True:
        read = {name for one in needed for name in names[one][1]}
        more = {one for one in statements if names[one][0] & read} - needed
        if not more:
            return needed
        needed |= more


def run_file(file: str, text: str, architecture: int) -> Json:
    """As a module. Once it exits or lacks a GPU or PyTorch, only what kernels depend on is run."""
    triton.runtime.driver.set_active(Driver(architecture))
    triton.runtime.KernelInterface.__getitem__ = lambda self, grid: need_gpu
    # Triton reads a function's source from here, and an editor's may not have been saved.
    linecache.cache[file] = (len(text), None, [line + "\n" for line in text.split("\n")], file)
    module = sys.modules["wattlab_kernel"] = ModuleType("wattlab_kernel")
    module.__file__ = file
    sys.argv, sys.path[0] = [file], os.path.dirname(file)
    flags = compile(text, file, "exec", dont_inherit=True).co_flags
    flags &= annotations.compiler_flag
    statements = ast.parse(text, file).body
    needed, has_ended = needed_for_kernels(statements), False
    for statement in statements:
        if has_ended and statement not in needed:
            continue
        try:
            exec(compile(ast.Module([statement], []), file, "exec", flags, True), vars(module))
        except ModuleNotFoundError as missing:
            if missing.name != "torch" or statement in needed:
                raise
            has_ended = True
        except (NeedsGpu, SystemExit) as end:
            if getattr(end, "code", None):
                raise
            if statement in needed and isinstance(end, NeedsGpu):
                error = RuntimeError("a kernel depends on this line, which needs a GPU")
                raise error.with_traceback(end.__traceback__) from None
            has_ended = True
        answer_for_pytorch(architecture)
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
        elif argument.get("type", "int32") != "int32" and not parameter.annotation:
            parameter.annotation = argument["type"].replace("uint", "u").replace("int", "i")
    return values


def type_of(parameter: Any, value: object) -> str:
    """As Triton passes it, unless it folds the value into the code."""
    if isinstance(value, Buffer):
        return "*"
    if parameter.annotation_type and not parameter.annotation_type.startswith("*"):
        return str(parameter.annotation_type)
    is_folded = value == 1 and type(value) is int
    return "i32" if is_folded else str(triton.runtime.jit.mangle_type(value))


def configurations(kernel: Kernel, values: Json | None, constants: Json) -> list[tuple[Json, Any]]:
    """Those of the autotune list as parameters, each with its pre_hook."""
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
    return [
        ({name: as_param({**defaults, **one}.get(name)) for name in names}, config.pre_hook)
        for one, config in zip(every, configs)
    ]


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


def as_descriptor(buffer: Buffer, spelled: str, constants: Json) -> Any:
    """From a parameter such as "descriptor(BLOCK_M, 64)"."""
    kind = importlib.import_module("triton.tools.tensor_descriptor").TensorDescriptor

    def descriptor(*block: int, padding: str = "zero") -> Any:
        return kind(buffer, list(buffer.shape), list(buffer.stride()), list(block), padding)

    return eval(spelled, {**constants, "descriptor": descriptor})


def by_value(type_name: str, value: float) -> Json:
    if type_name not in PACKING:
        raise TypeError(f"{value!r} cannot be passed to a kernel; give a buffer or a number")
    return {"bytes": list(struct.pack("<" + PACKING[type_name], value))}


def ptx_parameters(compiled: Any, values: Json, passed: list[str]) -> list[Json]:
    """What Triton's launcher makes of the arguments. An index is one into `passed`."""
    maps = list(getattr(compiled.metadata, "tensordesc_meta", None) or [])
    parameters: list[Json] = []
    for name, type_name in compiled.src.signature.items():
        if type_name == "constexpr":
            continue
        value = values[name]
        if name not in passed:
            parameters.append(by_value(str(type_name), value))
            continue
        index = passed.index(name)
        if not type_name.startswith("tensordesc"):
            parameters.append({"argument": index})
            continue
        strides = [by_value("i64", size) for size in value.strides]
        is_nan = value.padding == "nan"
        if maps:
            box, mode = (maps[0][key] for key in ("block_size", "swizzle"))
            swizzle = (0, 32, 64, 128)[mode]
            parameters.append({"map_of": index, "box": box, "swizzle": swizzle, "nan": is_nan})
            del maps[0]
        else:
            parameters += [{"argument": index}, *(by_value("i64", size) for size in value.shape)]
            parameters += [*strides, by_value("u1", is_nan)]
        parameters += [*(by_value("i32", size) for size in value.shape), *strides]
    return parameters


def build(kernel: Kernel, arguments: Json, settings: Json, pre_hook: Any) -> Json:
    values = {name: settings[name] for name in kernel.jit.arg_names if name in settings}
    values.update(arguments)
    values.update({name: settings[name] for name in OPTIONS if settings.get(name) is not None})
    defaults = {one.name: one.default for one in kernel.jit.params if one.has_default}
    descriptors = {
        name: as_descriptor(value, settings[name], {**defaults, **settings})
        for name, value in arguments.items()
        if isinstance(value, Buffer) and str(settings.get(name)).startswith("descriptor(")
    }
    values.update(descriptors)
    # Such a hook sets the descriptors' blocks. Any other would work on the tensors' contents.
    if descriptors and pre_hook:
        pre_hook({**defaults, **values})
    for layer in kernel.heuristics:
        for name, rule in layer.values.items():
            values[name] = rule({**defaults, **values})
    # Triton's cache may have this function from a file of another name, which `.loc` would give.
    kernel.jit.hash = kernel.jit.cache_key + Path(kernel.function.__code__.co_filename).name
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
        "parameters": ptx_parameters(compiled, {**defaults, **values}, list(arguments)),
        "warps": metadata.num_warps,
        "ctas": metadata.num_ctas,
        "shared_bytes": metadata.shared,
        "scratch_bytes": getattr(metadata, "global_scratch_size", 0),
    }


def answer(request: Json) -> Json:
    file = request["file"]
    names = run_file(file, request["text"], request["architecture"])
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
        one for one in every if all(params.get(key, item) == item for key, item in one[0].items())
    )
    first, pre_hook = next(agreeing, every[0] if every else ({}, None))
    known = {*first, *params, *(name for one in kernel.heuristics for name in one.values)}
    needed = (one.name for one in kernel.jit.params if one.is_constexpr and not one.has_default)
    unknown = [name for name in needed if name not in known]
    points = [point for point, _ in every]
    reply.update(entry=chosen, configurations=points, configuration=first, unknown=unknown)
    if values is None:
        return reply
    given = (one for one in kernel.jit.params if one.name in values)
    reply["types"] = {one.name: type_of(one, values[one.name]) for one in given}
    if not unknown and not request["only_describes"]:
        tuned = {name: as_constant(value, names) for name, value in first.items()}
        reply["compiled"] = build(kernel, values, {**tuned, **constants}, pre_hook)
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
    # conda's Triton looks on the PATH for the ptxas of its environment, which may not be active.
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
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
