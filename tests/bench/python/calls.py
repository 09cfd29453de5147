"""What the Python package costs: a warm call beyond its compile and launch, and a phase.

Usage: WATTLAB=build/bin/wattlab PYTHONPATH=packaging/python python3 tests/bench/python/calls.py
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import wattlab

PHASES = """
import time, wattlab
start = time.perf_counter()
for _ in range(100_000):
    with wattlab.phase("step"):
        pass
print(f"{(time.perf_counter() - start) * 10:.2f} µs")
"""

source = Path(__file__).parents[3] / "resources/examples/ptx/saxpy.ptx"
x, y = np.ones((2, 1000), np.float32)
options = {"args": {"n": 1000, "a": 2.0, "x": x, "y": y}, "expect": {"y": 2 * x + y}}
for sanitize in (False, None):
    costs = []
    for _ in range(101):
        start = time.perf_counter()
        run = wattlab.run(source, grid=4, block=256, device="cpu", sanitize=sanitize, **options)
        whole = (time.perf_counter() - start) * 1e3
        costs.append(whole - run.check().json["compile_ms"] - run.first_launch_ms)
    label = "warm call" if sanitize is False else "with its sanitized launch"
    print(f"{label}: median {statistics.median(costs[1:]):.1f} ms, worst {max(costs[1:]):.1f} ms")

for label, prefix in (("unheard", []), ("under exec", [os.environ["WATTLAB"], "exec", "--"])):
    words = [*prefix, sys.executable, "-c", PHASES]
    unheard = {**os.environ, "WATTLAB_PHASES": os.devnull}
    print(
        f"a phase, {label}:",
        subprocess.run(words, capture_output=True, text=True, env=unheard).stdout.strip(),
    )
