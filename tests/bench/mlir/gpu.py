"""The tuned GPU pipeline.

gpu.py WATTLAB counts [PART]           with no GPU: what --profile and ptxas say
gpu.py WATTLAB DEVICE [PART]           beside PyTorch on that GPU, such as cuda:0

Only the rows whose names contain PART are run. With the device cpu, both sides run small sizes
there, which checks this script and says nothing about speed.
"""

import json
import math
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

Shape = tuple[int, ...]
ROUNDS = 3


@dataclass
class Case:
    name: str
    element: str
    inputs: dict[str, Shape]
    output: Shape
    # Makes %r of the inputs. !NAME is the type of each, and %empty has the type !out.
    body: str
    # Given the torch module and the inputs.
    peer: Callable[..., Any]
    target: float
    # Of a product: its multiply-adds.
    terms: int = 0
    # The input and axis that give each size of the output, if the shapes are dynamic.
    dynamic: tuple[tuple[str, int], ...] = ()

    def source(self) -> str:
        def alias(name: str, shape: Shape) -> str:
            sizes = "".join("?x" if self.dynamic else f"{size}x" for size in shape)
            return f"!{name} = tensor<{sizes}{self.element}>\n"

        sizes = "".join(
            f"%axis{i} = arith.constant {axis} : index\n"
            f"%size{i} = tensor.dim %{name}, %axis{i} : !{name}\n"
            for i, (name, axis) in enumerate(self.dynamic)
        )
        return (
            "".join(alias(*pair) for pair in [*self.inputs.items(), ("out", self.output)])
            + f"func.func @f({', '.join(f'%{name}: !{name}' for name in self.inputs)}) -> !out {{\n"
            + sizes
            + f"%empty = tensor.empty({', '.join(f'%size{i}' for i in range(len(self.dynamic)))})"
            + f" : !out\n%zero = arith.constant 0.0 : {self.element}\n"
            + f"%zeros = linalg.fill ins(%zero : {self.element}) outs(%empty : !out) -> !out\n"
            + f"{self.body}\nreturn %r : !out\n}}\n"
        )

    def baseline_bytes(self) -> int:
        """For a product, what the naive kernel reads; otherwise one read and one write."""
        once = sum(map(math.prod, [*self.inputs.values(), self.output]))
        return (2 * self.terms or once) * int(self.element[1:]) // 8


def matmul(element: str, m: int, n: int, k: int, target: float, dynamic: bool = False) -> Case:
    return Case(
        f"{element} matmul {m} x {n} x {k}" + ", dynamic" * dynamic,
        element,
        {"a": (m, k), "b": (k, n)},
        (m, n),
        "%r = linalg.matmul ins(%a, %b : !a, !b) outs(%zeros : !out) -> !out",
        lambda torch, a, b: a @ b,
        target,
        m * n * k,
        (("a", 0), ("b", 1)) if dynamic else (),
    )


def convolution(element: str, batch: int, size: int, channels: int) -> Case:
    padded = f"tensor<{batch}x{size + 2}x{size + 2}x{channels}x{element}>"
    return Case(
        f"{element} 3 x 3 convolution {batch} x {size} x {size} x {channels}",
        element,
        {"x": (batch, size, size, channels), "w": (channels, 3, 3, channels)},
        (batch, size, size, channels),
        f"""%padded = tensor.pad %x low[0, 1, 1, 0] high[0, 1, 1, 0] {{
            ^bb0(%i: index, %j: index, %k: index, %l: index):
              tensor.yield %zero : {element}
            }} : !x to {padded}
            %r = linalg.conv_2d_nhwc_fhwc ins(%padded, %w : {padded}, !w)
                outs(%zeros : !out) -> !out""",
        lambda torch, x, w: torch.conv2d(
            x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), padding=1
        ).permute(0, 2, 3, 1),
        0.6,
        batch * size * size * channels * 9 * channels,
    )


def layer_norm_body(rows: int, columns: int) -> str:
    row = f"tensor<{rows}xf32>"
    both, by_row, by_column = (f"affine_map<(i, j) -> ({axes})>" for axes in ("i, j", "i", "j"))
    return f"""%room = tensor.empty() : {row}
        %start = linalg.fill ins(%zero : f32) outs(%room : {row}) -> {row}
        %count = arith.constant dense<{columns}.0> : {row}
        %epsilon = arith.constant dense<1.0e-5> : {row}
        %sum = linalg.reduce {{ arith.addf }} ins(%x : !x) outs(%start : {row}) dimensions = [1]
        %mean = arith.divf %sum, %count : {row}
        %squares = linalg.generic {{indexing_maps = [{both}, {by_row}, {by_row}],
            iterator_types = ["parallel", "reduction"]}}
            ins(%x, %mean : !x, {row}) outs(%start : {row}) {{
        ^bb0(%v: f32, %m: f32, %total: f32):
          %d = arith.subf %v, %m : f32
          %square = arith.mulf %d, %d : f32
          %next = arith.addf %total, %square : f32
          linalg.yield %next : f32
        }} -> {row}
        %variance = arith.divf %squares, %count : {row}
        %safe = arith.addf %variance, %epsilon : {row}
        %scale = math.rsqrt %safe : {row}
        %r = linalg.generic {{
            indexing_maps = [{both}, {by_row}, {by_row}, {by_column}, {by_column}, {both}],
            iterator_types = ["parallel", "parallel"]}}
            ins(%x, %mean, %scale, %gain, %bias : !x, {row}, {row}, !gain, !bias)
            outs(%empty : !out) {{
        ^bb0(%v: f32, %m: f32, %s: f32, %g: f32, %b: f32, %unused: f32):
          %d = arith.subf %v, %m : f32
          %unit = arith.mulf %d, %s : f32
          %scaled = arith.mulf %unit, %g : f32
          %y = arith.addf %scaled, %b : f32
          linalg.yield %y : f32
        }} -> !out"""


def streams(rows: int, columns: int, target: float, dynamic: bool = False) -> Iterator[Case]:
    shape = (rows, columns)

    def case(
        name: str, more: dict[str, Shape], axes: Shape, body: str, peer: Callable[..., Any]
    ) -> Case:
        return Case(
            f"{name} {rows} x {columns}" + ", dynamic" * dynamic,
            "f32",
            {"x": shape} | more,
            tuple(shape[axis] for axis in axes),
            body,
            peer,
            target,
            dynamic=tuple(("x", axis) for axis in axes if dynamic),
        )

    # One operation in PyTorch too, so that the ratio does not reward fusion.
    yield case(
        "elementwise",
        {"y": shape},
        (0, 1),
        "%p = arith.mulf %x, %y : !x\n%r = arith.addf %p, %x : !x",
        lambda torch, x, y: torch.addcmul(x, x, y),
    )
    yield case(
        "transpose",
        {},
        (1, 0),
        "%r = linalg.transpose ins(%x : !x) outs(%empty : !out) permutation = [1, 0]",
        lambda torch, x: x.t().contiguous(),
    )
    yield case(
        "row sums",
        {},
        (0,),
        "%r = linalg.reduce { arith.addf } ins(%x : !x) outs(%zeros : !out) dimensions = [1]",
        lambda torch, x: x.sum(1),
    )
    yield case(
        "softmax",
        {},
        (0, 1),
        "%r = linalg.softmax dimension(1) ins(%x : !x) outs(%empty : !out) -> !out",
        lambda torch, x: x.softmax(1),
    )
    if not dynamic:
        yield case(
            "layer norm",
            {"gain": (columns,), "bias": (columns,)},
            (0, 1),
            layer_norm_body(rows, columns),
            lambda torch, x, gain, bias: torch.layer_norm(x, (columns,), gain, bias),
        )


def cases(on_gpu: bool) -> Iterator[Case]:
    """Odd sizes and dynamic shapes have half the target."""
    side, depth, batch, rows = (4096, 4096, 32, 16384) if on_gpu else (1280, 256, 4, 192)
    for element, target in (("f32", 0.8), ("f16", 0.6)):
        yield matmul(element, side, side, depth, target)
        yield matmul(element, side - 1, side - 3, depth + 1, target / 2)
        yield matmul(element, side, side, depth, target / 2, dynamic=True)
        yield convolution(element, batch, 56, 64)
        yield convolution(element, batch, 14, 256)
    yield from streams(rows, 1024, 0.9)
    yield from streams(rows, 4096, 0.9)
    yield from streams(rows - 1, 1001, 0.45)
    yield from streams(rows, 1024, 0.45, dynamic=True)


def write_experiment(case: Case, folder: Path) -> list[np.ndarray]:
    random = np.random.default_rng(1)
    arrays = []
    text = 'source = "k.mlir"\n'
    for name, shape in case.inputs.items():
        arrays.append(random.uniform(-1, 1, shape).astype(f"float{case.element[1:]}"))
        np.save(folder / f"{name}.npy", arrays[-1])
        text += f'[[arg]]\nname = "{name}"\nfile = "{name}.npy"\n'
    (folder / "k.mlir").write_text(case.source())
    (folder / "k.toml").write_text(text + '[[result]]\nname = "r"\n')
    return arrays


def run(wattlab: str, folder: Path, *flags: str) -> Any:
    command = [wattlab, "run", str(folder / "k.toml"), "--json", "--target", "gpu"]
    command += ["--timeout", "600", *flags]
    done = subprocess.run(command, check=False, capture_output=True, text=True)
    if done.returncode != 0 or "untuned" in done.stderr:
        sys.exit(done.stderr or done.stdout)
    return json.loads(done.stdout)


def count(wattlab: str, case: Case, folder: Path) -> str:
    write_experiment(case, folder)
    facts = run(wattlab, folder, "--device", "cpu", "--profile")["facts"]
    share = 32 * facts["sectors_touched"] / case.baseline_bytes()
    traffic = f"1/{1 / share:.0f}" if case.terms else f"{share:.2f}"
    return (
        f"traffic {traffic:6} {facts['bank_conflicts']:6.0f} conflicts "
        f"{facts['registers']:4.0f} registers {facts['spill_store_bytes']:4.0f} B spilled"
    )


def time_peer(torch: Any, call: Callable[[], Any], device: str) -> float:
    """In milliseconds. Like Wattlab's, the launches are back to back in a CUDA graph."""
    launches = 20
    call()
    if device == "cpu":
        started = time.perf_counter()
        call()
        return 1e3 * (time.perf_counter() - started)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(launches):
            call()
    times = []
    for _ in range(15):
        start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        times.append(start.elapsed_time(stop) / launches)
    return statistics.median(times)


def race(wattlab: str, case: Case, folder: Path, device: str) -> str:
    import torch

    # f32 stays f32 on both sides.
    torch.backends.cuda.matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = False
    torch.backends.cudnn.benchmark = True
    if device != "cpu":
        torch.cuda.set_device(device)
    inputs = [torch.from_numpy(array).to(device) for array in write_experiment(case, folder)]

    run(wattlab, folder, "--device", device, "--once", "--save", str(folder / "out"))
    right = case.peer(torch, *(each.float() for each in inputs)).cpu().numpy()
    error = np.abs(np.load(folder / "out" / "r.npy") - right).max() / np.abs(right).max()
    if not error < (2e-3 if case.element == "f16" else 1e-4):
        sys.exit(f"{case.name}: the output is off by {error:.2g} of its largest value")

    ours = theirs = math.inf
    for _ in range(ROUNDS):
        ours = min(
            ours, run(wattlab, folder, "--device", device, "--no-energy")["time_ms"]["median"]
        )
        theirs = min(theirs, time_peer(torch, lambda: case.peer(torch, *inputs), device))
    return f"{ours:9.3f} ms, PyTorch {theirs:9.3f} ms: {theirs / ours:.2f} (target {case.target})"


def main(wattlab: str, device: str, part: str = "") -> None:
    for case in cases(on_gpu=device.startswith("cuda")):
        if part not in case.name:
            continue
        with tempfile.TemporaryDirectory() as name:
            if device == "counts":
                result = count(wattlab, case, Path(name))
            else:
                result = race(wattlab, case, Path(name), device)
        print(f"{case.name:44} {result}", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
