// Asynchronous copies, and the mbarriers, tensor maps and fences that go with them. A copy is done
// at once, so only the sanitizer has anything to wait for.

#include "core/jit/ptx/families/async.h"

#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/transfer.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"
#include "core/jit/ptx/runtime/tensor_map.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using ptx::Space;
using ptx::Type;

void use_mbarrier(Translator& t, Phased operation, std::size_t address, const Lanes& operand) {
  CompiledEntry& program = t.unit().program;
  program.uses_mbarriers = program.is_async = true;
  Transfer transfer(t, t.address(t.operand(address), t.mnemonic().space()), 8);
  transfer.site().ordered = operation != Phased::init;
  transfer.site().variant = static_cast<int>(operation);
  t.put(0, operand.resized(64));
  transfer.call(phased_barrier);
}

Phased operation_of(const Translator& t) {
  const bool expects = t.has("expect_tx");
  if (t.has("arrive")) return expects ? Phased::arrive_expecting : Phased::arrive;
  if (t.has("arrive_drop")) return expects ? Phased::drop_expecting : Phased::drop;
  return t.has("parity") ? Phased::test_parity : Phased::test;
}

void mbarrier(Translator& t) {
  Builder& builder = t.builder();
  if (t.has("pending_count")) {
    return t.write(field(t.read(1), 0, Mbarriers::count_bits).resized(32));
  }
  if (t.has("inval")) return use_mbarrier(t, Phased::invalidate, 0, builder.integer(64, 0));
  if (t.operand(0).kind == ptx::OperandKind::address) {
    const std::array operations{Phased::init, Phased::expect, Phased::complete};
    return use_mbarrier(t, operations[t.which({"init", "expect_tx"})], 0, t.read(1));
  }
  use_mbarrier(t, operation_of(t), 1, t.operand_count() > 2 ? t.read(2) : builder.integer(64, 1));
  const Lanes result = t.get(0, builder.getInt64Ty());
  t.write(t.which({"test_wait", "try_wait"}) < 2 ? ~is_zero(result) : result);
}

void copy_words(Translator& t) {
  const std::int64_t bytes = t.operand(2).value;
  if (bytes != 4 && bytes != 8 && bytes != 16) return t.refuse("it copies 4, 8 or 16 bytes");
  const auto words = static_cast<std::uint32_t>(bytes / 4);
  Transfer source(t, t.address(t.operand(1), Space::global), 4, words);
  std::vector<Lanes> values(words);
  if (t.operand_count() == (t.has("L2::cache_hint") ? 4 : 3)) {
    values = source.load();
  } else {
    const Lanes limit = t.read(3);
    const Lanes all = t.builder().integer(32, bytes);
    t.put(0, limit.bits() == 1 ? select(limit, all.like(0), all) : limit.resized(32));
    source.call(load_padded);
    for (std::uint32_t i = 0; i < words; ++i) values[i] = t.get(static_cast<int>(i), all.type());
  }
  Transfer target(t, t.address(t.operand(0), Space::shared), 4, words);
  target.site().is_async = t.unit().program.is_async = true;
  target.store(values);
}

Site& new_copy(Translator& t) {
  Site& site = t.new_site(reduction_of(t));
  site.ordered = site.variant >= 0;
  site.is_async = t.unit().program.is_async = true;
  return site;
}

/// What is in brackets, which may be the start of coordinates.
Address place_of(Translator& t, const ptx::Operand& operand) {
  return t.address(operand.kind == ptx::OperandKind::coordinates ? operand.elements[0] : operand,
                   Space::generic);
}

void put_address(Translator& t, BulkRow row, const ptx::Operand& operand) {
  const Address place = place_of(t, operand);
  // Only the name of a variable has a space here, and a shared address is its low bits either way.
  const auto start = static_cast<std::int64_t>(Placement{place.space}.generic_address());
  t.put(static_cast<int>(row), place.value.resized(64) + (start + place.offset));
}

void put_barrier(Translator& t, std::size_t index) {
  t.unit().program.uses_mbarriers = true;
  put_address(t, BulkRow::barrier, t.operand(index));
}

void copy_bulk(Translator& t) {
  if (t.has("prefetch")) return;
  const bool to_global = t.has("bulk_group");
  if (t.mnemonic().space() != (to_global ? Space::global : Space::shared)) {
    return t.refuse("a copy to global memory ends with .bulk_group, and others with an mbarrier");
  }
  Site& site = new_copy(t);
  put_address(t, BulkRow::target, t.operand(0));
  put_address(t, BulkRow::source, t.operand(1));
  const bool is_tile = t.has("tensor");
  const std::size_t barrier = is_tile ? 2 : 3;
  if (!to_global) put_barrier(t, barrier);
  std::size_t next = barrier + 1;
  if (t.has("im2col")) {
    int row = static_cast<int>(BulkRow::offsets);
    for (const ptx::Operand& offset : t.elements(t.operand(next++))) {
      t.put(row++, t.read(offset, Type::u16).resized(32));
    }
  }
  if (t.has("multicast::cluster")) {
    t.put(static_cast<int>(BulkRow::blocks), t.read(next).resized(64));
  }
  if (!is_tile) {
    t.put(static_cast<int>(BulkRow::size), t.read(2).resized(64));
    return t.call(copy_bytes, site);
  }
  int row = static_cast<int>(BulkRow::coordinates);
  const std::vector<ptx::Operand> corner = t.elements(t.operand(to_global ? 0 : 1).elements[1]);
  for (const ptx::Operand& coordinate : corner) t.put(row++, t.read(coordinate, Type::s32));
  site.count = corner.size();
  t.call(copy_tile, site, nullptr, t.builder().getInt64(t.new_site().index));
}

void copy(Translator& t) {
  if (t.which({"commit_group", "wait_group", "wait_all"}) < 3) {
    return note_groups(t, t.has("bulk") ? Queue::bulk_copies : Queue::copies);
  }
  if (t.has("bulk")) return copy_bulk(t);
  if (!t.has("mbarrier")) return copy_words(t);
  use_mbarrier(t, Phased::arrive_after_copies, 0, t.builder().integer(64, t.has("noinc") ? 1 : 0));
}

void publish(Translator& t) {
  Site& source = t.new_site();
  const Address from = t.address(t.operand(1), Space::shared);
  t.put(0, (from.value + from.offset).resized(32));
  Transfer target(t, t.address(t.operand(0), Space::global), 4, 4);
  target.site().variant = static_cast<int>(source.index);
  // The warp makes the copy as one.
  if (t.unit().sanitize) t.call(note_warp_sync, t.new_site());
  target.call(publish_map);
  if (t.unit().sanitize) t.call(note_warp_sync, t.new_site());
  release(t);
}

void change_map(Translator& t) {
  if (t.has("cp_fenceproxy")) return publish(t);
  const bool has_axis = t.operand_count() == 3;
  const std::int64_t axis = has_axis ? t.operand(1).value : 0;
  if (axis < 0 || axis >= MapLayout::max_rank) return t.refuse("the dimensions are 0 to 4");
  Transfer map(t, t.address(t.operand(0), t.mnemonic().space()), 4, 4);
  map.site().variant = t.which({"global_address", "rank", "box_dim", "global_dim", "global_stride",
                                "element_stride", "elemtype", "interleave_layout", "swizzle_mode"});
  t.put(0, t.read(t.operand_count() - 1).resized(64));
  t.put(1, t.builder().integer(32, axis));
  map.call(replace_in_map);
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::cp, copy},
    {Opcode::mbarrier, mbarrier},
    {Opcode::tensormap, change_map},
});

}  // namespace

void release(Translator& t) {
  if (!t.unit().sanitize) return;
  const bool in_block = t.which({"cta", "cluster"}) < 2;
  t.call(note_fence, t.new_site(static_cast<int>(in_block ? Scope::block : Scope::grid)));
}

int reduction_of(const Translator& t) {
  const int found = t.which({"add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"});
  return found > static_cast<int>(Atomic::down) ? -1 : found;
}

void store_async(Translator& t) {
  if (t.operand_count() != 3 || t.mnemonic().space() == Space::global) {
    return t.refuse("without an mbarrier it came with sm_100");
  }
  if (t.bits() < 32 || t.bits() > 64) return t.refuse("its elements have 32 or 64 bits");
  const std::vector<ptx::Operand> parts = t.elements(t.operand(1));
  if (std::ssize(parts) != t.mnemonic().lanes) return t.refuse("its values do not fit its type");
  put_address(t, BulkRow::target, t.operand(0));
  put_barrier(t, 2);
  int row = static_cast<int>(BulkRow::coordinates);
  for (const ptx::Operand& part : parts) t.put(row++, t.read(part, t.type()));
  t.call(copy_registers, new_copy(t));
}

void fence_between_proxies(Translator& t) {
  if (t.has("tensormap::generic") && t.has("release")) return release(t);
  if (!t.unit().sanitize || t.has("alias")) return;
  const Space space = t.mnemonic().space();
  const Proxy proxy = t.has("tensormap::generic") ? Proxy::tensor_map
                      : space == Space::shared    ? Proxy::shared
                      : space == Space::global    ? Proxy::global
                                                  : Proxy::all;
  t.call(note_proxy_fence, t.new_site(static_cast<int>(proxy)));
}

void note_groups(Translator& t, Queue queue) {
  if (!t.unit().sanitize) return;
  t.unit().program.is_async = true;
  const Site& site = t.new_site(static_cast<int>(queue));
  if (!t.has("wait_group")) t.call(commit_group, site);
  if (t.has("commit_group")) return;
  const std::int64_t pending = t.has("wait_all") ? 0 : t.operand(0).value;
  t.call(wait_for_groups, site, nullptr, t.builder().getInt64(pending));
}

Definitions async_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
