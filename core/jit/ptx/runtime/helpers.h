#pragma once

#include <span>

#include "core/jit/ptx/runtime/warp.h"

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
/// Combines each element of `from` with that at `to`.
void reduce_into(std::byte* to, std::span<const std::byte> from, Atomic operation, ptx::Type type,
                 bool global);

// mbarriers.cpp

/// The variant is a Phased. The operand is 64 bits wide, as is the result.
Helper phased_barrier;

// bulk_copies.cpp: the variant of a copy is the Atomic of its reduction, or -1.

/// The operands of a copy. The coordinates, and the offsets of im2col, have 32 bits, the rest 64.
enum class BulkRow {
  target,
  source,
  size,
  barrier,
  blocks,
  coordinates,
  offsets = coordinates + 5
};
Helper copy_bytes;
/// For st.async and red.async, whose values take the place of the coordinates.
Helper copy_registers;
/// The map stands for the side in global memory, and the scalar is the index of the site that reads
/// it. Site::count is the number of coordinates.
Helper copy_tile;
/// The variant is a MapField. Row 0 has the value, in 64 bits, and row 1 the axis.
Helper replace_in_map;
/// Copies from the shared address in row 0. The variant is the index of the site that reads there.
Helper publish_map;

// in_flight.cpp, proxies.cpp and accumulators.cpp: only for the sanitizer.

/// The variant of these two is a Queue, and the scalar the number of groups that may stay pending.
Helper commit_group;
Helper wait_for_groups;
/// The variant is a Proxy.
Helper note_proxy_fence;
Helper check_accumulators;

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
/// The reverse, for stmatrix.
Helper gather_matrices;
Helper transpose_matrix;
// For a product the variant is its index in CompiledEntry::products. The fragments of A, B and C
// follow each other in the rows, and D goes to the accumulator rows.
inline constexpr int metadata_row = address_row - 1;
Helper multiply_matrices;
/// mma.m8n8k4 on f16, where each eight lanes make a product of their own.
Helper multiply_in_octets;
/// The stride, in elements, is in the row before the address row.
Helper load_fragment;
Helper store_fragment;

// wgmma.cpp

inline constexpr int wgmma_b_row = 4;
inline constexpr int wgmma_scale_row = 5;
/// A, or its descriptor, starts at row 0. D comes from the accumulator rows and goes back there.
Helper multiply_in_warpgroup;

}  // namespace wattlab::jit::simt
