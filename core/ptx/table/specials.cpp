#include <array>

#include "core/base/text.h"
#include "core/ptx/instructions.h"

namespace wattlab::ptx {
namespace {

using enum Special;
constexpr Type u32 = Type::u32;
constexpr Type u64 = Type::u64;

// clang-format off
constexpr auto rows = std::to_array<SpecialInfo>({
  {tid, "%tid", u32, true, "This thread's index in its block."},
  {ntid, "%ntid", u32, true, "The size of a block, in threads."},
  {ctaid, "%ctaid", u32, true, "This block's index in the grid."},
  {nctaid, "%nctaid", u32, true, "The size of the grid, in blocks."},
  {laneid, "%laneid", u32, false, "This thread's place in its warp, 0 to 31."},
  {warpid, "%warpid", u32, false, "The slot that this warp has on its SM now; it may change."},
  {nwarpid, "%nwarpid", u32, false, "A bound on %warpid."},
  {smid, "%smid", u32, false, "The SM that runs this thread now."},
  {nsmid, "%nsmid", u32, false, "A bound on %smid."},
  {gridid, "%gridid", u64, false, "A number that differs for each launch in a context."},
  {lanemask_eq, "%lanemask_eq", u32, false, "The bit of this lane."},
  {lanemask_le, "%lanemask_le", u32, false, "The bits of this lane and those below it."},
  {lanemask_lt, "%lanemask_lt", u32, false, "The bits of the lanes below this one."},
  {lanemask_ge, "%lanemask_ge", u32, false, "The bits of this lane and those above it."},
  {lanemask_gt, "%lanemask_gt", u32, false, "The bits of the lanes above this one."},
  {Special::clock, "%clock", u32, false, "The low 32 bits of the SM's cycle counter."},
  {clock_hi, "%clock_hi", u32, false, "The high 32 bits of the SM's cycle counter."},
  {clock64, "%clock64", u64, false, "The SM's cycle counter."},
  {globaltimer, "%globaltimer", u64, false, "A timer in nanoseconds that all SMs share."},
  {globaltimer_lo, "%globaltimer_lo", u32, false, "The low 32 bits of %globaltimer."},
  {globaltimer_hi, "%globaltimer_hi", u32, false, "The high 32 bits of %globaltimer."},
  {total_smem_size, "%total_smem_size", u32, false, "The block's static and dynamic shared bytes."},
  {aggr_smem_size, "%aggr_smem_size", u32, false, "The block's shared bytes, reserved ones too."},
  {dynamic_smem_size, "%dynamic_smem_size", u32, false, "The shared bytes that the launch added."},
  {clusterid, "%clusterid", u32, true, "This cluster's index in the grid."},
  {nclusterid, "%nclusterid", u32, true, "The size of the grid, in clusters."},
  {cluster_ctaid, "%cluster_ctaid", u32, true, "This block's index in its cluster."},
  {cluster_nctaid, "%cluster_nctaid", u32, true, "The size of a cluster, in blocks."},
  {cluster_ctarank, "%cluster_ctarank", u32, false, "This block's flat index in its cluster."},
  {cluster_nctarank, "%cluster_nctarank", u32, false, "The number of blocks in a cluster."},
  {is_explicit_cluster, "%is_explicit_cluster", Type::pred, false,
   "Whether the launch gave a cluster size."},
  {current_graph_exec, "%current_graph_exec", u64, false, "The device graph that runs, or 0."},
  {reserved_smem_offset_begin, "%reserved_smem_offset_begin", u32, false,
   "Where the system's part of shared memory starts."},
  {reserved_smem_offset_end, "%reserved_smem_offset_end", u32, false,
   "Where the system's part of shared memory ends."},
  {reserved_smem_offset_cap, "%reserved_smem_offset_cap", u32, false,
   "The size of the system's part of shared memory."},
  {reserved_smem_offset, "%reserved_smem_offset_#", u32, false,
   "A place in the system's part of shared memory."},
  {envreg, "%envreg#", u32, false, "One of 32 values that the driver sets."},
  {pm, "%pm#", u32, false, "One of eight performance counters."},
  {pm_64, "%pm#_64", u64, false, "One of eight performance counters, in 64 bits."},
});
// clang-format on
static_assert(rows.size() == static_cast<std::size_t>(pm_64) + 1);

}  // namespace

std::span<const SpecialInfo> all_specials() { return rows; }
const SpecialInfo& info(Special special) { return rows[static_cast<std::size_t>(special)]; }

std::optional<SpecialName> find_special(std::string_view name) {
  for (const SpecialInfo& row : rows) {
    if (row.name == name) return SpecialName{row.special};
    const std::size_t mark = row.name.find('#');
    if (mark == std::string_view::npos || name.size() < row.name.size()) continue;
    const std::string_view tail = row.name.substr(mark + 1);
    if (!name.starts_with(row.name.substr(0, mark)) || !name.ends_with(tail)) continue;
    const auto number = parse_integer<int>(name.substr(mark, name.size() - mark - tail.size()));
    if (number && *number < (row.special == envreg ? 32 : 8)) {
      return SpecialName{row.special, *number};
    }
  }
  return std::nullopt;
}

}  // namespace wattlab::ptx
