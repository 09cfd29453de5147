import json
import os
import re
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
import triton
import triton.language as tl

import wattlab

OFFSET = tl.constexpr(0.5)
RANDOM = np.random.default_rng(1)
X = RANDOM.standard_normal(1000, dtype=np.float32)


@triton.jit
def shifted(x):
    return x + OFFSET


@triton.jit
def scale(x, y, a, n, step, BLOCK: tl.constexpr, bias=None):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    value = shifted(a * tl.load(x + i * step, mask=i < n))  # the load
    if bias is not None:
        value += tl.load(bias)
    tl.store(y + i, value, mask=i < n)


def line_with(mark):
    lines = Path(__file__).read_text().splitlines()
    return next(i for i, line in enumerate(lines, 1) if line.endswith("# " + mark))


def run_scale(params=None, expect=2 * X + 0.5, **args):
    args = {"n": 1000, "step": 1, "a": 2.0, "x": X, "y": np.zeros_like(X), **args}
    params = {"BLOCK": 256} if params is None else params
    return wattlab.run(scale, grid=4, args=args, params=params, expect={"y": expect}, device="cpu")


def test_a_function_runs_with_its_helpers_and_constants():
    run = run_scale()
    assert run.verdict == "matches, sanitized"
    assert list(run.outputs) == ["x", "y"]
    assert run_scale({}, 2 * X + 1.5, BLOCK=256, bias=np.ones(1, np.float32)).ok


def test_a_fault_and_an_error_are_on_this_files_lines():
    run = run_scale(step=2)
    assert run.status == "fault"
    assert (run.diagnostics[0]["file"], run.diagnostics[0]["line"]) == (
        __file__,
        line_with("the load"),
    )

    @triton.jit
    def odd(x):
        tl.store(x + tl.arange(0, 3), 1)  # the range

    with pytest.raises(
        wattlab.Error, match=f"test_triton.py:{line_with('the range')}:.*power of 2"
    ):
        wattlab.run(odd, args={"x": X}, device="cpu")
    with pytest.raises(wattlab.Error, match="no value to BLOCK"):
        run_scale({})


def test_a_saved_function_needs_nothing_of_this_file(tmp_path, command):
    file = run_scale(expect=X).save(tmp_path / "wrong.toml")
    assert "pytest" not in (tmp_path / "wrong_files/test_triton.py").read_text()
    assert command("run", file, "--once", "--device=cpu").returncode == 1


@triton.autotune([triton.Config({"BLOCK": 128}), triton.Config({"BLOCK": 512}, num_warps=2)], ["n"])
@triton.heuristics({"EVEN": lambda known: known["n"] % known["BLOCK"] == 0})
@triton.jit
def count(out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr, TYPE: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, i.to(TYPE), mask=None if EVEN else i < n)


def test_an_autotune_list_is_the_sweep():
    keys = {
        "grid": lambda known: (triton.cdiv(known["n"], known["BLOCK"]),),
        "args": {"out": np.zeros(640, np.float32), "n": 640, "TYPE": tl.float16},
        "expect": {"out": np.arange(640)},
        "device": "cpu",
    }
    assert "BLOCK=128" in str(wattlab.run(count, **keys).check())
    sweep = wattlab.sweep(count, measure=False, **keys)
    assert [(one["BLOCK"], one["num_warps"], one["status"]) for one in sweep.points] == [
        (128, 4, "ok"),
        (512, 2, "ok"),
    ]


@triton.jit
def product(a, b, c, N: tl.constexpr, K: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [N, K], [K, 1], [64, 32])
    right = tl.make_tensor_descriptor(b, [N, K], [K, 1], [64, 32])
    row, column = tl.program_id(0) * 64, tl.program_id(1) * 64
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 32):
        total = tl.dot(left.load([row, k]), right.load([column, k]).T, total)
    tl.store(c + (row + tl.arange(0, 64))[:, None] * N + column + tl.arange(0, 64), total)


@pytest.mark.parametrize(("arch", "instruction"), [("sm_80", "mma.sync"), ("sm_90a", "wgmma")])
def test_shared_and_scratch_memory_are_supplied(arch, instruction, tmp_path, command):
    a, b = RANDOM.integers(-4, 4, (2, 128, 64)).astype(np.float16)
    args = {"a": a, "b": b, "c": np.zeros((128, 128), np.float32), "N": 128, "K": 64}
    run = wattlab.run(
        product, grid=(2, 2), args=args, expect={"c": a @ b.T}, arch=arch, device="cpu"
    )
    assert run.ok
    assert instruction in command("ptx", run.save(tmp_path)).stdout


KERNEL = """\
    import triton
    import triton.language as tl
    from helpers import total

    @triton.jit
    def sums(x, out, COLUMNS: tl.constexpr):
        row = tl.load(x + tl.program_id(0) * COLUMNS + tl.arange(0, COLUMNS))
        tl.store(out + tl.program_id(0), total(row))

    sums[(1,)](None, None, 1)
    raise RuntimeError("nothing after the first launch is run")
"""
EXPERIMENT = """\
    source = "kernel.py"
    grid = [3]
    params = { COLUMNS = 64, warps = 1 }
    sweep = { warps = [1, 2] }
    triton = { num_warps = "warps" }
    arg = [{ name = "x", type = "f32", shape = [3, "COLUMNS"], fill = 2 },
           { name = "out", type = "f32", shape = [3], expect = "2 * COLUMNS" }]
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "it's ünusual"
    folder.mkdir()
    helpers = (
        "import triton, triton.language as tl\n@triton.jit\ndef total(x):\n    return tl.sum(x)\n"
    )
    for name, text in {
        "kernel.py": KERNEL,
        "kernel.toml": EXPERIMENT,
        "helpers.py": helpers,
    }.items():
        (folder / name).write_text(textwrap.dedent(text))
    return folder


def test_a_file_is_profiled_by_its_lines_and_shows_its_ir(folder, command):
    done = command("run", "kernel.toml", "--profile", "--emit", "--json", cwd=folder)
    run = json.loads(done.stdout)
    assert run["status"] == "ok", done.stderr
    lines = {line["line"]: line for line in run["profile"]}
    assert lines.keys() <= {6, 7, 8}
    assert lines[7]["sectors_touched"] == 3 * 64 * 4 // 32
    assert {"PTX", "Triton IR", "TritonGPU IR"} <= {one["title"] for one in run["listings"]}
    assert not (folder / "__pycache__").exists()


def test_num_warps_is_swept_and_recorded(folder, command):
    done = command(
        "sweep", "kernel.toml", "--once", "--device=cpu", "--record=s.wattlab", cwd=folder
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert [row["param_warps"] for row in wattlab.open(folder / "s.wattlab").runs] == [1, 2]
    assert re.search(
        r"reqntid 64\b", command("ptx", folder / "kernel.toml", "--set=warps=2").stdout
    )


def test_a_changed_module_is_compiled_again(folder):
    assert wattlab.run(folder / "kernel.toml", device="cpu").ok
    helpers = folder / "helpers.py"
    helpers.write_text(helpers.read_text().replace("tl.sum(x)", "tl.sum(y)"))
    with pytest.raises(wattlab.Error, match=r"(?s)helpers.py:4:.*y is not defined.*kernel.py:8:"):
        wattlab.run(folder / "kernel.toml", device="cpu")


def test_a_bare_file_gets_an_experiment_to_start_from(folder, command):
    done = command("run", "kernel.py", "--device=cpu", cwd=folder)
    assert done.returncode == 2
    (folder / "draft.toml").write_text(done.stderr[done.stderr.index("source = ") :])
    done = command("run", "draft.toml", "--once", "--device=cpu", cwd=folder)
    assert done.returncode == 0, done.stderr


def test_without_triton_the_message_says_how_to_install_it(folder, command):
    python = folder / "python"
    python.write_text(f'#!/bin/sh\nexec "{sys.executable}" -S "$@"\n')
    python.chmod(0o755)
    done = command("run", folder / "kernel.toml", env={**os.environ, "WATTLAB_PYTHON": str(python)})
    assert done.returncode == 4
    assert "pip install triton" in done.stderr


def test_a_breakpoint_is_on_a_line_of_the_file(folder, command):
    done = command("run", "kernel.toml", "--break=8", "--block=2,0,0", "--json", cwd=folder)
    stopped = json.loads(done.stdout)["stopped"]
    assert (stopped["line"], stopped["block"]) == (8, [2, 0, 0])
    assert any(2 in lanes for lanes in stopped["registers"].values())


def test_a_renamed_file_keeps_its_lines(folder):
    params = {"COLUMNS": 64}
    keys = {"grid": 3, "args": {"x": np.ones(100, "f4"), "out": X}, "params": params}
    for name in ("kernel.py", "other.py"):
        file = next(folder.glob("[ko]*.py")).rename(folder / name)
        found = wattlab.run(file, device="cpu", **keys).diagnostics[0]
        assert (found["file"], found["line"]) == (str(file), 7)


SCRIPT = """\
    import triton
    import triton.language as tl

    {}
    print(a_result_from_the_gpu)
    STEP = tl.constexpr(3)

    @triton.autotune([triton.Config(dict(BLOCK=32)), triton.Config(dict(BLOCK=64))], [])
    @triton.jit
    def steps(x, BLOCK: tl.constexpr):
        i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(x + i, i * STEP)
"""


@pytest.mark.parametrize(
    "line",
    [
        "triton.runtime.driver.active.utils.get_device_properties(0)",
        "raise ModuleNotFoundError(name='torch')",
        "import wattlab; wattlab.run(__file__)",
    ],
)
def test_a_script_is_run_only_for_its_kernels_once_it_cannot_go_on(line, tmp_path):
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT).format(line))
    (tmp_path / "ref.py").write_text("def reference(x):\n    return {'x': range(0, 384, 3)}\n")
    args = {"x": {"type": "i32", "shape": [128]}}
    keys = {"grid": "128 / BLOCK", "args": args, "reference": str(tmp_path / "ref.py")}
    assert wattlab.run(tmp_path / "script.py", device="cpu", **keys).verdict.startswith("matches")


def test_an_error_in_a_script_is_on_its_line(tmp_path):
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT).format("import nowhere"))
    with pytest.raises(wattlab.Error, match=r"script.py:4:.*No module named 'nowhere'"):
        wattlab.run(tmp_path / "script.py", device="cpu")


def test_the_window_runs_a_file(folder, command):
    done = command(
        "screenshot", "kernel.toml", "-o", "window.png", "--json", cwd=folder, timeout=120
    )
    assert json.loads(done.stdout)["status"] == "ok"


@triton.jit
def shift_in_place(x, BY: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    row = tl.load(x + (i + BY) % BLOCK)
    tl.store(x + i, 2 * row)


@pytest.mark.parametrize(
    ("by", "block", "status"), [(0, 1, "ok"), (0, 8, "ok"), (0, 64, "ok"), (32, 64, "fault")]
)
def test_spare_threads_do_not_race_but_others_do(by, block, status):
    args = {"x": X[:block], "BY": by, "BLOCK": block}
    run = wattlab.run(shift_in_place, grid=1, args=args, expect={"x": 2 * X[:block]}, sanitize=True)
    assert run.status == status


@triton.jit
def use_copies(x, y, HOW: tl.constexpr):
    i = tl.arange(0, 128)
    if HOW == "broadcast":
        tl.store(x + i, tl.load(x + i) - tl.load(x))
    elif HOW == "histogram":
        tl.store(x + i // 2, tl.load(x + i // 2) + 1)
    elif HOW == "counter":
        count = tl.load(x)
        tl.store(x, count + 1)
        tl.store(y + i, count)
    elif HOW == "branch":
        if tl.load(x) == 1:
            tl.store(y + i, 3.0)
            tl.store(x, 0.0)
    else:
        tl.store(x, tl.load(x) * 0.9)
        tl.store(y + i, tl.load(y + i) + 1)


@pytest.mark.parametrize("how", ["broadcast", "histogram", "counter", "branch", "unrelated"])
def test_a_copy_races_if_its_thread_uses_it(how):
    ones = np.ones(128, np.float32)
    run = wattlab.run(use_copies, grid=1, args={"x": ones, "y": ones, "HOW": how}, sanitize=True)
    assert run.ok if how == "unrelated" else "in a race" in str(run)
