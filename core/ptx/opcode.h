#pragma once

#include <cstdint>

namespace wattlab::ptx {

// clang-format off
/// The first word of an instruction: `cp.async.wait_all` is `cp` with two modifiers.
enum class Opcode : std::uint8_t {
  unknown,
  abs, activemask, add, addc, alloca_, and_, applypriority, atom, bar, barrier, bfe, bfi, bfind,
  bmsk, bra, brev, brkpt, brx, call, clusterlaunchcontrol, clz, cnot, copysign, cos, cp,
  createpolicy, cvt, cvta, discard, div, dp2a, dp4a, elect, ex2, exit, fence, fma, fns, getctarank,
  griddepcontrol, isspacep, istypep, ld, ldmatrix, ldu, lg2, lop3, mad, mad24, madc, mapa, match,
  max, mbarrier, membar, min, mma, mov, movmatrix, mul, mul24, multimem, nanosleep, neg, not_, or_,
  pmevent, popc, prefetch, prefetchu, prmt, rcp, red, redux, rem, ret, rsqrt, sad, selp, set,
  setmaxnreg, setp, shf, shfl, shl, shr, sin, slct, sqrt, st, stackrestore, stacksave, stmatrix,
  sub, subc, suld, suq, sured, sust, szext, tanh, tcgen05, tensormap, testp, tex, tld4, trap, txq,
  vabsdiff, vabsdiff2, vabsdiff4, vadd, vadd2, vadd4, vavrg2, vavrg4, vmad, vmax, vmax2, vmax4,
  vmin, vmin2, vmin4, vote, vset, vset2, vset4, vshl, vshr, vsub, vsub2, vsub4, wgmma, wmma, xor_,
};

/// A register that the hardware provides. `%envreg3` and `%pm3` keep their number in the operand.
enum class Special : std::uint8_t {
  tid, ntid, ctaid, nctaid, laneid, warpid, nwarpid, smid, nsmid, gridid,
  lanemask_eq, lanemask_le, lanemask_lt, lanemask_ge, lanemask_gt,
  clock, clock_hi, clock64, globaltimer, globaltimer_lo, globaltimer_hi,
  total_smem_size, aggr_smem_size, dynamic_smem_size,
  clusterid, nclusterid, cluster_ctaid, cluster_nctaid, cluster_ctarank, cluster_nctarank,
  is_explicit_cluster, current_graph_exec,
  reserved_smem_offset_begin, reserved_smem_offset_end, reserved_smem_offset_cap,
  reserved_smem_offset, envreg, pm, pm_64,
};
// clang-format on

}  // namespace wattlab::ptx
