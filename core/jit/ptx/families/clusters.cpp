// A block's place in its cluster, and the addresses of the others' shared memory, which are laid
// out as runtime/cluster.h says.

#include "core/jit/ptx/families/clusters.h"

#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/runtime/cluster.h"
#include "core/kernel/launch_limits.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;

constexpr int rank_shift = std::countr_zero(remote_window);

Lanes own_rank(Translator& t) { return t.warp_word(offsetof(Warp, cluster_rank)); }
Lanes window_of(const Lanes& address) { return address.resized(32) >> rank_shift; }

void map_address(Translator& t) {
  const Lanes address = t.read(1);
  const Lanes rank = t.read(2);
  // Only a use of the address is wrong, so a rank that is too large makes one that faults.
  const Lanes window = select(equal(rank, own_rank(t)), rank.like(0),
                              minimum(rank, rank.like(max_cluster_blocks)) + 1);
  const std::int64_t window_bits = std::int64_t{0xff} << rank_shift;
  const Lanes kept = address.resized(64) & ~window_bits;
  t.write((kept | (window << rank_shift).resized(64)).resized(address.bits()));
}

void find_rank(Translator& t) {
  const Lanes window = window_of(t.read(1));
  t.write(select(is_zero(window), own_rank(t), window - 1));
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::mapa, map_address},
    {Opcode::getctarank, find_rank},
});

}  // namespace

Lanes is_remote(const Lanes& address) { return ~is_zero(window_of(address)); }

Lanes read_launch_register(Translator& t, const ptx::Operand& named) {
  using enum ptx::Special;
  const std::size_t axis = std::max<int>(named.component, 0);
  const auto word = [&](std::size_t array, std::size_t index) {
    return t.warp_word(array + index * sizeof(std::uint32_t));
  };
  const auto size = [&](std::size_t along) { return word(offsetof(Warp, cluster_size), along); };
  const auto divided = [&](llvm::Instruction::BinaryOps operation, std::size_t array) {
    return binary(operation, word(array, axis), size(axis));
  };
  switch (named.special) {
    case clusterid:
      return divided(llvm::Instruction::UDiv, offsetof(Warp, ctaid));
    case nclusterid:
      return divided(llvm::Instruction::UDiv, offsetof(Warp, nctaid));
    case cluster_ctaid:
      return divided(llvm::Instruction::URem, offsetof(Warp, ctaid));
    case cluster_nctaid:
      return size(axis);
    case cluster_ctarank:
      return own_rank(t);
    case cluster_nctarank:
      return size(0) * size(1) * size(2);
    case is_explicit_cluster:
      return t.warp_word(offsetof(Warp, is_explicit_cluster));
    case envreg:
      if (named.value != 1 && named.value != 2) return {};
      t.unit().program.is_cooperative = true;
      return word(offsetof(Warp, grid_workspace), named.value - 1);
    default:
      return {};
  }
}

Definitions cluster_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
