// Softmax over each row.
//
// A tensor is a value: an operation makes a new one, and the compiler finds the
// memory for it. That leaves it free to take each row through all of the steps
// while the row is in the cache.
!matrix = tensor<${rows}x${columns}xf32>
!column = tensor<${rows}xf32>

func.func @softmax(%x: !matrix) -> (!matrix, !column) {
  %space = tensor.empty() : !matrix
  %p = linalg.softmax dimension(1)
      ins(%x : !matrix) outs(%space : !matrix) -> !matrix

  %zero = arith.constant 0.0 : f32
  %per_row = tensor.empty() : !column
  %zeros = linalg.fill ins(%zero : f32) outs(%per_row : !column) -> !column
  %sums = linalg.reduce { arith.addf }
      ins(%p : !matrix) outs(%zeros : !column) dimensions = [1]
  return %p, %sums : !matrix, !column
}
