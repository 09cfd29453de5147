// c + a × b, with a schedule of your own in place of the default tuning.
//
// The script below cuts the product into tiles, turns a tile into vectors and
// keeps them in registers. A sweep finds the tile that suits this processor.
!m = tensor<256x256xf32>

func.func @matmul(%a: !m, %b: !m, %c: !m) -> !m {
  %sum = linalg.matmul ins(%a, %b : !m, !m) outs(%c : !m) -> !m
  return %sum : !m
}

!op = !transform.any_op

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    %matmul = transform.structured.match ops{["linalg.matmul"]} in %root
        : (!op) -> !op
    %tile, %loops:3 = transform.structured.tile_using_for %matmul
        tile_sizes [${tile_m}, ${tile_n}, 1] : (!op) -> (!op, !op, !op, !op)

    %function = transform.structured.match ops{["func.func"]} in %root
        : (!op) -> !op
    %vectors = transform.structured.vectorize_children_and_apply_patterns %function
        : (!op) -> !op
    transform.apply_patterns to %vectors {
      transform.apply_patterns.vector.lower_contraction
          lowering_strategy = "outerproduct"
      transform.apply_patterns.tensor.fold_tensor_subset_ops
    } : !op

    // Reads and writes the tile of c once, outside the loop over k.
    %all = transform.structured.match ops{["scf.for"]} in %vectors : (!op) -> !op
    transform.loop.hoist_loop_invariant_subsets %all : !op
    transform.yield
  }
}
