// Twelve independent chains of multiply-adds that never leave the registers: enough to fill two
// pipelines, and few enough for sixteen registers.
!v = vector<${lanes}xf32>
!values = memref<${tasks}x${12 * lanes}xf32>

func.func @chains(%scale: f32, %values: !values) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %tasks = arith.constant ${tasks} : index
  %steps = arith.constant ${steps} : index
  %at0 = arith.constant ${0 * lanes} : index
  %at1 = arith.constant ${1 * lanes} : index
  %at2 = arith.constant ${2 * lanes} : index
  %at3 = arith.constant ${3 * lanes} : index
  %at4 = arith.constant ${4 * lanes} : index
  %at5 = arith.constant ${5 * lanes} : index
  %at6 = arith.constant ${6 * lanes} : index
  %at7 = arith.constant ${7 * lanes} : index
  %at8 = arith.constant ${8 * lanes} : index
  %at9 = arith.constant ${9 * lanes} : index
  %at10 = arith.constant ${10 * lanes} : index
  %at11 = arith.constant ${11 * lanes} : index
  scf.parallel (%task) = (%c0) to (%tasks) step (%c1) {
    %k = vector.broadcast %scale : f32 to !v
    %first0 = vector.load %values[%task, %at0] : !values, !v
    %first1 = vector.load %values[%task, %at1] : !values, !v
    %first2 = vector.load %values[%task, %at2] : !values, !v
    %first3 = vector.load %values[%task, %at3] : !values, !v
    %first4 = vector.load %values[%task, %at4] : !values, !v
    %first5 = vector.load %values[%task, %at5] : !values, !v
    %first6 = vector.load %values[%task, %at6] : !values, !v
    %first7 = vector.load %values[%task, %at7] : !values, !v
    %first8 = vector.load %values[%task, %at8] : !values, !v
    %first9 = vector.load %values[%task, %at9] : !values, !v
    %first10 = vector.load %values[%task, %at10] : !values, !v
    %first11 = vector.load %values[%task, %at11] : !values, !v
    %last:12 = scf.for %step = %c0 to %steps step %c1 iter_args(
        %a0 = %first0, %a1 = %first1, %a2 = %first2, %a3 = %first3, %a4 = %first4, %a5 = %first5,
        %a6 = %first6, %a7 = %first7, %a8 = %first8, %a9 = %first9, %a10 = %first10, %a11 = %first11)
        -> (!v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v) {
      %b0 = vector.fma %a0, %k, %k : !v
      %b1 = vector.fma %a1, %k, %k : !v
      %b2 = vector.fma %a2, %k, %k : !v
      %b3 = vector.fma %a3, %k, %k : !v
      %b4 = vector.fma %a4, %k, %k : !v
      %b5 = vector.fma %a5, %k, %k : !v
      %b6 = vector.fma %a6, %k, %k : !v
      %b7 = vector.fma %a7, %k, %k : !v
      %b8 = vector.fma %a8, %k, %k : !v
      %b9 = vector.fma %a9, %k, %k : !v
      %b10 = vector.fma %a10, %k, %k : !v
      %b11 = vector.fma %a11, %k, %k : !v
      scf.yield %b0, %b1, %b2, %b3, %b4, %b5, %b6, %b7, %b8, %b9, %b10, %b11
          : !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v, !v
    }
    vector.store %last#0, %values[%task, %at0] : !values, !v
    vector.store %last#1, %values[%task, %at1] : !values, !v
    vector.store %last#2, %values[%task, %at2] : !values, !v
    vector.store %last#3, %values[%task, %at3] : !values, !v
    vector.store %last#4, %values[%task, %at4] : !values, !v
    vector.store %last#5, %values[%task, %at5] : !values, !v
    vector.store %last#6, %values[%task, %at6] : !values, !v
    vector.store %last#7, %values[%task, %at7] : !values, !v
    vector.store %last#8, %values[%task, %at8] : !values, !v
    vector.store %last#9, %values[%task, %at9] : !values, !v
    vector.store %last#10, %values[%task, %at10] : !values, !v
    vector.store %last#11, %values[%task, %at11] : !values, !v
  }
  return
}
