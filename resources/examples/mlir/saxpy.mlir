// y = a * x + y, for any length.
//
// A linalg.generic says what happens to one element and leaves the loops to the
// compiler, which vectorizes them and spreads them over the cores. A memref is
// memory that the kernel may write.
#each = affine_map<(i) -> (i)>

func.func @saxpy(%a: f32, %x: memref<?xf32>, %y: memref<?xf32>) {
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<?xf32>) outs(%y : memref<?xf32>) {
  ^bb0(%xi: f32, %yi: f32):
    %ax = arith.mulf %a, %xi : f32
    %sum = arith.addf %ax, %yi : f32
    linalg.yield %sum : f32
  }
  return
}
