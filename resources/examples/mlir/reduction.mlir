// Sums each row of x with one block of 256 threads.
//
// The threads put the row in workgroup memory, which CUDA calls shared, and halve
// it until one number is left. Barriers keep them in step. The kernel becomes
// PTX; see it under Code.
!rows = memref<${blocks}x256xf32>
!sums = memref<${blocks}xf32>
!shared = memref<256xf32, #gpu.address_space<workgroup>>

func.func @sum_rows(%x: !rows, %sums: !sums) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %c128 = arith.constant 128 : index
  %c256 = arith.constant 256 : index
  %blocks = memref.dim %x, %c0 : !rows

  gpu.launch blocks(%row, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
             threads(%t, %ty, %tz) in (%sx = %c256, %sy = %c1, %sz = %c1)
             workgroup(%partial : !shared) {
    %mine = memref.load %x[%row, %t] : !rows
    memref.store %mine, %partial[%t] : !shared
    gpu.barrier

    scf.for %step = %c0 to %c8 step %c1 {
      %half = arith.shrui %c128, %step : index
      %active = arith.cmpi ult, %t, %half : index
      scf.if %active {
        %partner = arith.addi %t, %half : index
        %a = memref.load %partial[%t] : !shared
        %b = memref.load %partial[%partner] : !shared
        %sum = arith.addf %a, %b : f32
        memref.store %sum, %partial[%t] : !shared
      }
      gpu.barrier
    }

    %first = arith.cmpi eq, %t, %c0 : index
    scf.if %first {
      %total = memref.load %partial[%c0] : !shared
      memref.store %total, %sums[%row] : !sums
    }
    gpu.terminator
  }
  return
}
