"""What checking a 256 MiB buffer costs, beside NumPy: buffers.py WATTLAB [PART]

Only the rows whose names contain PART are run. It reads /proc, and so needs Linux.
"""

import contextlib
import itertools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

COUNT = 64 << 20
# Too large to be sanitized, so that it costs what the large run does apart from the buffer.
FEW = (1 << 20) + 256
ROUNDS = 5

SOURCES = {
    "PTX": (
        "k.ptx",
        'grid = ["n / 256"]\nblock = [256]',
        """
.version 8.0
.target sm_75
.address_size 64
.visible .entry k(.param .u64 y) {
  .reg .b32 %i, %b; .reg .b64 %y; .reg .f32 %v;
  mov.u32 %b, %ctaid.x; mov.u32 %i, %tid.x; mad.lo.u32 %i, %b, 256, %i;
  ld.param.u64 %y, [y]; mad.wide.u32 %y, %i, 4, %y;
  ld.global.f32 %v, [%y]; add.f32 %v, %v, 1.0; st.global.f32 [%y], %v;
}""",
    ),
    "MLIR": (
        "k.mlir",
        "",
        """
func.func @k(%y: memref<?xf32>) {
  %one = arith.constant 1.0 : f32
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%y : memref<?xf32>) {
  ^bb0(%old: f32):
    %new = arith.addf %old, %one : f32
    linalg.yield %new : f32
  }
  return
}""",
    ),
}
FILLS = {"constant": "fill = 1", "random": 'fill = "random"', "file": 'file = "ones${n}.npy"'}
# The fill, the expectation, and whether they agree.
CASES = [
    ("constant", "constant", True),
    ("constant", "constant", False),
    ("constant", "file", True),
    ("file", "constant", True),
    ("file", "file", True),
    ("file", "file", False),
    ("random", "file", True),
    ("random", "constant", False),
]


def family(process):
    yield process
    for children in Path(f"/proc/{process}/task").glob("*/children"):
        for child in children.read_text().split():
            yield from family(child)


def peak_memory(command):
    """The peak resident sizes of the command and its runner, added up."""
    peaks = {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None:
            # A process may end at any moment.
            with contextlib.suppress(OSError, IndexError):
                for process in family(child.pid):
                    status = Path(f"/proc/{process}/status").read_text()
                    peaks[process] = int(status.split("VmHWM:")[1].split()[0]) << 10
            time.sleep(0.005)
    return sum(peaks.values())


def time_beside_the_kernel(command, matches):
    start = time.perf_counter()
    output = subprocess.run([*command, "--once", "--json"], capture_output=True).stdout
    seconds = time.perf_counter() - start
    run = json.loads(output)
    if run["status"] != ("ok" if matches else "mismatch"):
        sys.exit(f"the verdict is wrong: {run}")
    return seconds - (run["compile_ms"] + run["first_launch_ms"]) / 1000


def numpy_array(folder, content):
    """Of a number, of random values, or from the file of that name."""
    if content is None:
        values = np.random.default_rng(1).random(COUNT, np.float32)
        values *= 2
        values -= 1
        return values
    if isinstance(content, str):
        return np.load(folder / f"{content}{COUNT}.npy")
    return np.full(COUNT, content, np.float32)


def time_of_numpy(folder, fill, expected, matches):
    start = time.perf_counter()
    got = numpy_array(folder, {"constant": 1, "random": None, "file": "ones"}[fill])
    want = numpy_array(folder, expected)
    np.array_equal(got, want)
    if not matches:
        np.count_nonzero(got != want)
        np.abs(got - want).argmax()
    del got, want
    return time.perf_counter() - start


def write_experiment(folder, language, fill, expect):
    source, launch, text = SOURCES[language]
    (folder / source).write_text(text)
    (folder / "k.toml").write_text(
        f'source = "{source}"\n{launch}\n[params]\nn = 0\n'
        f'[[arg]]\nname = "y"\ntype = "f32"\nshape = ["n"]\n{FILLS[fill]}\n{expect}\n'
    )


def main(wattlab, part=""):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def command(count):
            return [wattlab, "run", folder / "k.toml", "--device", "cpu", "--set", f"n={count}"]

        write_experiment(folder, "PTX", "random", "")
        for count in (FEW, COUNT):
            np.save(folder / f"ones{count}.npy", np.full(count, 1, np.float32))
            np.save(folder / f"twos{count}.npy", np.full(count, 2, np.float32))
            saving = [*command(count), "--once", "--save", folder]
            subprocess.run(saving, check=True, capture_output=True)
            (folder / "y.npy").rename(folder / f"random{count}.npy")

        print("| Source, fill, expectation | Memory, once | Memory, measured | Time | To NumPy |")
        print("| --- | --- | --- | --- | --- |")
        for language, (fill, expectation, matches) in itertools.product(SOURCES, CASES):
            row = f"{language}, {fill}, {expectation}" + ("" if matches else ", wrong")
            if part not in row:
                continue
            if expectation == "constant":
                expected = 2 if matches else 3
                write_experiment(folder, language, fill, f"expect = {expected}")
            else:
                expected = "random" if fill == "random" or not matches else "twos"
                write_experiment(folder, language, fill, f'expect = "{expected}${{n}}.npy"')
            memory = [peak_memory(command(COUNT) + flags) for flags in (["--once"], [])]
            rounds = [
                (
                    time_beside_the_kernel(command(COUNT), matches),
                    time_beside_the_kernel(command(FEW), matches),
                    time_of_numpy(folder, fill, expected, matches),
                )
                for _ in range(ROUNDS)
            ]
            large, small, peer = map(min, zip(*rounds))
            own = (large - small) * COUNT / (COUNT - FEW)
            sizes = " | ".join(f"{peak / (4 * COUNT):.2f}" for peak in memory)
            print(f"| {row} | {sizes} | {own * 1000:.0f} ms | {own / peer:.2f} |", flush=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
