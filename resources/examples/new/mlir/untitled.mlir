// y[i] = 2 * x[i], for any length.
#each = affine_map<(i) -> (i)>

func.func @my_kernel(%x: memref<?xf32>, %y: memref<?xf32>) {
  %two = arith.constant 2.0 : f32
  linalg.generic {indexing_maps = [#each, #each], iterator_types = ["parallel"]}
      ins(%x : memref<?xf32>) outs(%y : memref<?xf32>) {
  ^bb0(%xi: f32, %yi: f32):
    %doubled = arith.mulf %two, %xi : f32
    linalg.yield %doubled : f32
  }
  return
}
