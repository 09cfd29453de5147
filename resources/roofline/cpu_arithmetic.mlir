// Chains of multiply-adds that never leave the registers. One wide vector becomes as many
// independent chains as it takes registers.
!lanes = vector<${lanes}xf32>

func.func @chains(%scale: f32, %values: memref<${tasks}x${lanes}xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tasks = arith.constant ${tasks} : index
  %steps = arith.constant ${steps} : index
  %factor = vector.broadcast %scale : f32 to !lanes
  scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {
    %first = vector.load %values[%task, %c0] : memref<${tasks}x${lanes}xf32>, !lanes
    %last = scf.for %step = %c0 to %steps step %c1 iter_args(%value = %first) -> !lanes {
      %next = vector.fma %value, %factor, %factor : !lanes
      scf.yield %next : !lanes
    }
    vector.store %last, %values[%task, %c0] : memref<${tasks}x${lanes}xf32>, !lanes
  }
  return
}
