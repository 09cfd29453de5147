"""Checks a kernel against NumPy, and times it. It needs no GPU."""

import numpy as np

import wattlab

SCALE = """
func.func @scale(%a: f32, %x: memref<?xf32>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%x : memref<?xf32>) {
  ^bb0(%old: f32):
    %new = arith.mulf %a, %old : f32
    linalg.yield %new : f32
  }
  return
}
"""

x = np.linspace(0, 1, 4096, dtype=np.float32)
with wattlab.phase("check"):
    run = wattlab.run(SCALE, args={"a": 3.0, "x": x}, expect={"x": 3 * x}, measure=True)
print(run)
run.check()
