import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest

import wattlab

SAXPY = """\
.version 7.0
.target sm_80
.address_size 64
.visible .entry saxpy(.param .u32 n, .param .f32 a, .param .u64 x, .param .u64 y) {
  .reg .b32 %r<5>; .reg .b64 %d<4>; .reg .f32 %f<4>; .reg .pred %p;
  ld.param.u32 %r0, [n]; ld.param.f32 %f0, [a]; ld.param.u64 %d0, [x]; ld.param.u64 %d1, [y];
  mov.u32 %r1, %ctaid.x; mov.u32 %r2, %ntid.x; mov.u32 %r3, %tid.x;
  mad.lo.u32 %r4, %r1, %r2, %r3;
  setp.ge.u32 %p, %r4, %r0;
  @%p ret;
  mul.wide.u32 %d2, %r4, 4; add.u64 %d0, %d0, %d2; add.u64 %d1, %d1, %d2;
  ld.global.f32 %f1, [%d0];
  ld.global.f32 %f2, [%d1];
  fma.rn.f32 %f3, %f0, %f1, %f2;
  st.global.f32 [%d1], %f3;
  ret;
}
"""
SPIN = SAXPY.replace("  ret;\n}", "spin: ld.volatile.global.f32 %f1, [%d0]; bra spin;\n}")
WIDEN = """
func.func @widen(%x: tensor<4xbf16>) -> (tensor<4xbf16>, tensor<4xf32>) {
  %y = arith.extf %x : tensor<4xbf16> to tensor<4xf32>
  return %x, %y : tensor<4xbf16>, tensor<4xf32>
}
"""

X, Y = np.random.default_rng(1).standard_normal((2, 1000), dtype=np.float32)


def options(x=X, y=Y, **changes):
    args = {"y": y, "x": x, "a": 0.3, "n": 1000}
    usual = {"grid": 4, "block": 256, "args": args, "expect": {"y": 0.3 * x + y}, "device": "cpu"}
    return {**usual, **changes}


def test_a_right_kernel_matches_within_rounding_and_leaves_the_arrays_alone():
    y = Y.copy()
    run = wattlab.run(SAXPY, **options(y=y))
    assert run.ok is True
    assert (run.status, run.verdict) == ("ok", "matches, sanitized")
    assert np.array_equal(y, Y)
    np.testing.assert_allclose(run.outputs["y"], 0.3 * X + Y, atol=1e-6)
    assert not np.array_equal(run.outputs["y"], 0.3 * X + Y)
    assert wattlab.run(SAXPY, **options(rtol=0)).status == "mismatch"


def test_the_time_is_measured_when_it_is_asked_for():
    run = wattlab.run(SAXPY, **options())
    assert run.json["time_ms"] is None
    assert run.time_ms > 0
    assert run.json["time_ms"]["samples"] > 1
    assert wattlab.run(SAXPY, **options(measure=False)).time_ms is None


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: a[::-1].copy()[::-1],
        lambda a: a.astype(">f4"),
    ],
)
def test_strides_and_byte_order_do_not_matter(arrange):
    x, y = X.reshape(20, 50), Y.reshape(20, 50)
    run = wattlab.run(SAXPY, **options(arrange(x), y))
    assert run.ok
    assert run.outputs["y"].shape == (20, 50)


@pytest.mark.parametrize(
    "strides",
    [
        {"stride_row": 1, "stride_column": 50},
        {"stride_am": 1, "stride_an": 50, "stride_bm": 1, "stride_bn": 50},
        {"sxm": 1, "sxn": 50, "y_s0": 1, "y_s1": 50},
        {"ldx": 50, "ldy": 50},
    ],
)
def test_an_array_keeps_its_layout_if_its_strides_are_passed(strides):
    # The kernel takes `n` for a count, and works through the memory as it lies.
    x, y = (one.reshape(20, 50).T for one in (X, Y))
    args = {"n": 500, "a": 2.0, "x": x, "y": y}
    want = np.where(np.arange(20) < 10, 2 * x + y, y)
    keys = options(args=args, expect={"y": want})
    assert not wattlab.run(SAXPY, **keys).ok
    run = wattlab.run(SAXPY, params=strides, **keys)
    assert run.ok
    np.testing.assert_allclose(run.outputs["y"], want, atol=1e-6)


def test_a_negative_stride_cannot_be_passed():
    with pytest.raises(wattlab.Error, match="x has a negative stride"):
        wattlab.run(SAXPY, params={"stride_x": -1}, **options(X[::-1]))


def test_a_forked_child_leaves_the_parent_its_files(tmp_path):
    script = f"""
        import numpy as np, os, sys, wattlab
        args = dict(n=1, a=1.0, x=np.ones(1, "f4"), y=np.ones(1, "f4"))
        run = wattlab.run({SAXPY!r}, args=args, device="cpu")
        if os.fork() == 0:
            sys.exit(not wattlab.run({SAXPY!r}, args=args, device="cpu"))
        assert os.wait()[1] == 0 and run.time_ms > 0
    """
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", textwrap.dedent(script)], env=environment, check=True)
    assert not list(tmp_path.glob("pywattlab-*"))


def test_tensors_of_pytorch():
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    x = torch.randn(50, 20, requires_grad=True).T
    assert wattlab.run(SAXPY, **options(x, torch.ones(1).expand(20, 50))).ok
    half = torch.randn(8).bfloat16()[::2]
    run = wattlab.run(WIDEN, args={"x": half}, expect={"result1": half, "result0": half}, rtol=0)
    assert run.ok
    assert run.outputs["result0"].tolist() == half.tolist()


@pytest.mark.parametrize("language", ["ptx", "lua", "mil", "mlir"])
def test_each_language_as_an_experiment_a_file_and_text(language, project):
    folder = project / "resources/examples/new" / language
    assert wattlab.run(folder / "untitled.toml", device="cpu").ok
    file = folder / f"untitled.{language}"
    grid = {"grid": 4, "block": 256, "args": {"n": 1000, "x": X, "y": Y}}
    keys = {"mil": {}, "mlir": {"args": {"x": X, "y": Y}}}.get(language, grid)
    as_text, as_file = (wattlab.run(one, device="cpu", **keys) for one in (file.read_text(), file))
    assert as_text.ok
    assert as_text.outputs
    np.testing.assert_equal(as_text.outputs, as_file.outputs)


def test_results_go_by_name():
    args = {"x": {"fill": [1, 2, 3, 4]}}
    assert wattlab.run(WIDEN, args=args, expect={"result1": [1, 2, 3, 4]}).ok
    wrong = wattlab.run(WIDEN, args=args, expect={"result1": [1, 2, 3, 4.001]})
    assert [output["matches"] for output in wrong.json["outputs"]] == [None, False]


@pytest.mark.parametrize(
    ("source", "changes", "message"),
    [
        ("nowhere.cu", {}, "nowhere.cu"),
        (SAXPY.replace("fma", "fmb"), {}, "kernel.ptx:14:"),
        (SAXPY, {"args": {"n": 1, "a": 2.0, "x": X}, "expect": None}, "args has no y"),
        (SAXPY, {"expect": {"z": X}}, "expect names z"),
        (SAXPY, {"expect": {"y": X[:5]}}, "y: "),
        (SAXPY, {"args": {"n": 1, "a": 2.0, "x": X, "y": "text"}}, "y must be a real number"),
        (SAXPY, {"args": {"n": 1.5, "a": 2.0, "x": X, "y": Y}}, "argument n"),
        (SAXPY, {"args": [1, 2]}, "args must be a dict"),
        (SAXPY, {"blok": 3}, "did you mean block"),
        (SAXPY, {"device": "tpu"}, "tpu"),
        ("what (is this)", {}, "language="),
        (print, {}, "a file, source text"),
    ],
)
def test_bad_input_raises(source, changes, message):
    with pytest.raises(wattlab.Error, match=message) as raised:
        wattlab.run(source, **options(**changes))
    assert "experiment.toml" not in str(raised.value)


def test_a_missing_command_is_explained(monkeypatch):
    monkeypatch.setenv("WATTLAB", "/nowhere/wattlab")
    with pytest.raises(wattlab.Error, match="set WATTLAB"):
        wattlab.run(SAXPY, **options())


def test_pytest_shows_why_a_check_failed(tmp_path):
    (tmp_path / "saxpy.ptx").write_text(SAXPY)
    test = """
        import numpy as np, wattlab
        x = np.ones(1000, np.float32)
        def saxpy(n, y):
            args = {"n": n, "a": 2.0, "x": x, "y": x}
            shape = {"grid": 4, "block": 256, "device": "cpu"}
            return wattlab.run("saxpy.ptx", args=args, expect={"y": y}, **shape)
        def test_wrong():
            assert saxpy(1000, np.where(np.arange(1000) == 777, 5, 3)).ok
        def test_overrun():
            assert saxpy(1001, 3).ok
    """
    (tmp_path / "test_it.py").write_text(textwrap.dedent(test))
    done = subprocess.run(
        [sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True
    )
    for part in (
        "2 failed",
        "does not match",
        "777",
        "faulted",
        "saxpy.ptx:12",
        "ld.global.f32 %f1",
    ):
        assert part in done.stdout


def test_a_saved_run_fails_in_the_same_way(tmp_path, command):
    y = Y.copy()
    run = wattlab.run(
        SAXPY, **options(y=y, expect={"y": np.where(np.arange(1000) == 5, 9, 0.3 * X + Y)})
    )
    y[:] = 0
    file = run.save(tmp_path / "deep/wrong.toml")
    del run
    moved = (tmp_path / "deep").rename(tmp_path / "moved") / file.name
    again = json.loads(command("run", moved, "--once", "--json", "--device=cpu").stdout)
    assert again["outputs"][1]["mismatches"] == 1
    assert again["outputs"][1]["worst"]["index"] == [5]


def test_a_notebook_gets_names_as_text():
    args = {"n": 1000, "a": 2.0, "x": X, "<script>": Y}
    html = wattlab.run(SAXPY, **options(args=args, expect={"<script>": 0}))._repr_html_()
    assert "does not match" in html
    assert "&lt;script&gt;" in html
    assert "<script>" not in html


def test_a_sweep_and_a_comparison():
    keys = options(grid=lambda p: -(-1000 // p["b"]) + 1, block="b")
    sweep = wattlab.sweep(SAXPY, {"b": [64, 2048]}, **keys)
    assert [(point["b"], point["status"]) for point in sweep.points] == [
        (64, "ok"),
        (2048, "error"),
    ]
    assert not sweep.ok
    assert sweep.fastest["time_ms"] > 0
    assert "2048" in sweep._repr_html_()

    wrong = {"source": SAXPY.replace("%f0, %f1, %f2", "%f0, %f2, %f1"), "name": "swapped"}
    both = wattlab.compare(SAXPY, {"source": SAXPY, "block": 512}, wrong, rounds=8, **options())
    assert [kernel["status"] for kernel in both.kernels] == ["ok", "ok", "mismatch"]
    assert both.kernels[1]["time_ratio"] > 0
    assert "swapped" in repr(both)


def test_a_session_is_rows(project):
    session = wattlab.open(project / "tests/core/session/version_1.wattlab")
    assert {"time", "device", "power_w"} <= session.samples[0].keys()
    assert {"run", "sweep_point", "program"} <= {row["kind"] for row in session.runs}
    assert not any(isinstance(cell, (dict, list)) for row in session.runs for cell in row.values())
    with pytest.raises(wattlab.Error, match="SQLite"):
        wattlab.open(__file__)


def processes_of(mark):
    commands = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark.encode() in (folder / "environ").read_bytes():
                commands.append((folder / "cmdline").read_text())
    return commands


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="there is no /proc here")
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_stops_the_kernel_and_leaves_no_process(how, tmp_path):
    script = f"""
        import numpy as np, signal, sys, wattlab
        signal.signal(signal.SIGINT, signal.default_int_handler)
        args = dict(n=1, a=1.0, x=np.ones(1, "f4"), y=np.ones(1, "f4"))
        try:
            wattlab.run({SPIN!r}, args=args, device="cpu", timeout=600)
        except KeyboardInterrupt:
            print("stopped", flush=True)
            sys.stdin.readline()
            print(wattlab.run({SAXPY!r}, args=args, device="cpu").status)
    """
    mark = f"TMPDIR={tmp_path}"
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script)],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as python:
        wait_until(lambda: any("wattlab-jit" in line for line in processes_of(mark)))
        time.sleep(0.5)
        python.send_signal(how)
        if how == signal.SIGINT:
            assert python.stdout.readline() == "stopped\n"
            assert not any("wattlab-jit" in line for line in processes_of(mark))
            assert python.communicate("\n")[0] == "ok\n"
    wait_until(lambda: not processes_of(mark))
