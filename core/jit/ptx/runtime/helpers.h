#pragma once

#include "core/jit/ptx/runtime/program.h"

// The functions that compiled code calls. Each takes its operands from rows 0, 1, … and leaves its
// results in the same rows.

namespace wattlab::jit::simt {

// transfers.cpp: the scalar is the base of the address.

Helper* loader_for(const Site& site);
Helper* storer_for(const Site& site);
/// Shows the sanitizer a patterned load from shared memory, which the code then makes itself.
Helper check_load;
/// For cp.async: loads words, of which only the number of bytes in row 0 come from memory.
Helper load_padded;
/// Row 0 holds sizes and gets addresses. The variant is the alignment.
Helper stack_allocate;
Helper stack_save;
Helper stack_restore;

// atomics.cpp

enum class Atomic { add, min, max, bit_and, bit_or, bit_xor, exchange, compare, up, down };
Helper atomic;
Helper fence;
/// Tells the sanitizer of a fence or a release. The variant is its Scope.
Helper note_fence;
enum class Phased { init, invalidate, arrive, drop, hold, test, test_parity };
/// mbarrier. The operand is 64 bits wide, as is the result.
Helper phased_barrier;

// barriers.cpp

/// Tells the sanitizer that the lanes have gone round the site's barrier.
Helper note_bypass;

// lane_math.cpp

enum class Arithmetic { add, multiply, fused, divide, root };
/// f32 or f64 by Site::size, in the mnemonic's rounding mode.
Helper directed;
enum class LongOp {
  high_signed,
  high_unsigned,
  div_signed,
  div_unsigned,
  rem_signed,
  rem_unsigned
};
Helper long_arithmetic;
Helper find_nth_bit;
/// Gives nanoseconds in the first lane. Under the sanitizer they are made up from the steps.
Helper read_clock;
Helper trap;
/// Counts the tally that the variant names.
Helper count_tally;

// collectives.cpp: row 0 names the other lanes, and the values are in the exchange rows.

Helper shuffle;
Helper match_lanes;
Helper reduce_lanes;
Helper note_warp_sync;
/// Warns that the lanes shuffle from the absent ones that row 0 names, once for each variant.
Helper note_absent_lanes;

// matrices.cpp

/// From the four words that each of the first lanes loaded, to Site::count fragments.
Helper spread_matrices;
Helper transpose_matrix;
/// The shape of `mma` or `wmma`, whose fragments follow each other in the rows.
struct MatrixShape {
  int m = 0;
  int n = 0;
  int k = 0;
};
MatrixShape shape_of(const ptx::Mnemonic& mnemonic);
/// The types of d, a, b and c.
std::array<ptx::Type, 4> multiply_types(const ptx::Mnemonic& mnemonic);
/// The registers of a fragment of `rows` by `columns`.
int fragment_registers(int rows, int columns, ptx::Type type);
Helper multiply_matrices;
/// mma.m8n8k4 on f16, where each eight lanes make a product of their own.
Helper multiply_in_octets;
/// The stride, in elements, is in the row before the address row.
Helper load_fragment;
Helper store_fragment;

}  // namespace wattlab::jit::simt
