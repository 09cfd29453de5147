// y += x over arrays far larger than any cache. Writing to what was just read keeps the traffic at
// the 12 bytes an element that are counted.
func.func @stream(%x: memref<${n}xf32>, %y: memref<${n}xf32>) {
  %c0 = arith.constant 0 : index
  %c16 = arith.constant 16 : index
  %chunk = arith.constant ${chunk} : index
  %n = arith.constant ${n} : index
  scf.parallel (%start) = (%c0) to (%n) step (%chunk) {
    %end = arith.addi %start, %chunk : index
    scf.for %i = %start to %end step %c16 {
      %a = vector.load %x[%i] : memref<${n}xf32>, vector<16xf32>
      %b = vector.load %y[%i] : memref<${n}xf32>, vector<16xf32>
      %sum = arith.addf %a, %b : vector<16xf32>
      vector.store %sum, %y[%i] : memref<${n}xf32>, vector<16xf32>
    }
  }
  return
}
