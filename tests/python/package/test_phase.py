import json
import os
import socket
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest

import wattlab
from wattlab import _phase

TRAINING = """
    import multiprocessing, threading, time, wattlab

    @wattlab.phase("load")
    def load():
        time.sleep(0.05)

    with wattlab.phase("=epoch <b>"):
        fork = multiprocessing.get_context("fork")
        workers = [kind(target=load) for kind in (fork.Process, threading.Thread, threading.Thread)]
        [worker.start() for worker in workers]
        [worker.join() for worker in workers]
        for _ in range(8):
            with wattlab.phase("step"):
                time.sleep(0.08)
        with wattlab.phase("blink"):
            pass
"""


@pytest.fixture
def gpu(monkeypatch):
    stand_ins = Path(os.environ["WATTLAB"]).parents[1] / "stand-ins"
    monkeypatch.setenv("WATTLAB_NVML_LIBRARY", str(stand_ins / "nvml.so"))
    monkeypatch.setenv("STAND_IN_NVML", "steady")


@pytest.mark.parametrize("via", [[], ["--via=env", "--remote-program", os.environ["WATTLAB"]]])
def test_phases_reach_the_summary_the_session_and_the_trace(via, gpu, command, tmp_path):
    session, trace = tmp_path / "s.wattlab", tmp_path / "s.trace.json"
    program = [sys.executable, "-c", textwrap.dedent(TRAINING)]
    done = command(
        "exec", "--json", "-o", tmp_path / "out", "--record", session, *via, "--", *program
    )
    assert done.returncode == 0, done.stderr
    summary = json.loads((tmp_path / "out").read_text())
    phases = {phase["name"]: phase for phase in summary["phases"]}
    assert {name: phase["count"] for name, phase in phases.items()} == {
        "=epoch <b>": 1,
        "load": 3,
        "step": 8,
        "blink": 1,
    }
    assert phases["load"]["wall_s"] < phases["load"]["time_s"] >= 0.15

    def on_gpu(part):
        return next(device for device in part["devices"] if device["id"] == "cuda:0")

    truth = on_gpu(summary)["mean_power_w"] * phases["step"]["time_s"]
    assert on_gpu(phases["step"])["energy_j"] == pytest.approx(truth, rel=0.25)
    assert on_gpu(phases["blink"])["energy_j"] is None

    kept = [row for row in wattlab.open(session).phases if row["device"] == "cuda:0"]
    assert [row["energy_j"] for row in kept] == [on_gpu(one)["energy_j"] for one in phases.values()]
    assert command("export", session, "-o", trace).returncode == 0
    slices = [event for event in json.loads(trace.read_text())["traceEvents"] if event["ph"] == "X"]
    epoch = next(one for one in slices if one["name"] == "=epoch <b>")
    steps = [one for one in slices if one["name"] == "step"]
    assert len(steps) == 8
    assert all(epoch["ts"] < one["ts"] < epoch["ts"] + epoch["dur"] for one in steps)


def test_a_phase_lasts_as_long_as_its_work_and_can_be_used_again(command):
    script = """
        import asyncio, time, wattlab

        @wattlab.phase("coroutine")
        async def wait():
            await asyncio.sleep(0.05)

        @wattlab.phase("generator")
        def batches():
            time.sleep(0.05)
            yield 1

        asyncio.run(wait())
        assert list(batches()) == [1]
        again = wattlab.phase("語" * 100)
        with again, again:
            time.sleep(0.05)
    """
    done = command("exec", "--json", "--", sys.executable, "-c", textwrap.dedent(script))
    phases = json.loads(done.stderr)["phases"]
    counts = {phase["name"]: phase["count"] for phase in phases}
    assert counts == {"coroutine": 1, "generator": 1, "語" * 66: 2}
    assert all(phase["wall_s"] >= 0.04 for phase in phases)


def test_a_phase_waits_for_pytorch_only_when_someone_listens(monkeypatch, short_folder):
    waits = []
    cuda = SimpleNamespace(
        is_initialized=lambda: True,
        is_current_stream_capturing=lambda: False,
        synchronize=lambda: waits.append(1),
    )
    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(cuda=cuda))
    monkeypatch.setenv("WATTLAB_PHASES", str(short_folder / "s"))
    monkeypatch.setattr(_phase, "connection", _phase.Connection())
    with wattlab.phase("unheard"):
        pass
    assert waits == []

    monkeypatch.setattr(_phase, "connection", _phase.Connection())
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(short_folder / "s"))
        listener.listen()
        with wattlab.phase("heard"):
            assert waits == [1]
        assert waits == [1, 1]
    # The listener has gone, which is no reason for the program to fail.
    with pytest.raises(KeyError), wattlab.phase("orphan"):
        raise KeyError
