// c = a × b.
//
// Nothing here says how to make it fast. Look under Passes to see what the
// compiler did, or run with -O1 for three plain loops.
!a = tensor<${m}x512xf32>
!b = tensor<512x${n}xf32>
!c = tensor<${m}x${n}xf32>

func.func @matmul(%a: !a, %b: !b) -> !c {
  %zero = arith.constant 0.0 : f32
  %space = tensor.empty() : !c
  %zeros = linalg.fill ins(%zero : f32) outs(%space : !c) -> !c
  %c = linalg.matmul ins(%a, %b : !a, !b) outs(%zeros : !c) -> !c
  return %c : !c
}
