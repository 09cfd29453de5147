#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/transfer.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using ptx::Space;
using ptx::Type;

Address address_at(Translator& t, std::size_t index) {
  return t.address(t.operand(index), t.mnemonic().space());
}

/// A .b128 moves as two .b64.
Type element_type(const Translator& t) { return t.type() == Type::b128 ? Type::b64 : t.type(); }

Transfer transfer_of(Translator& t, std::size_t address, std::size_t count) {
  return {t, address_at(t, address), static_cast<std::uint32_t>(ptx::size_of(element_type(t))),
          static_cast<std::uint32_t>(count)};
}

/// Tells the sanitizer that what the thread has done so far is published.
void release(Translator& t) {
  if (!t.unit().sanitize) return;
  const bool in_block = t.which({"cta", "cluster"}) < 2 ||
                        t.mnemonic().opcode == Opcode::mbarrier || t.has("mbarrier");
  t.call(note_fence, t.new_site(static_cast<int>(in_block ? Scope::block : Scope::grid)));
}

void order(Translator& t) {
  t.call(fence, t.new_site());
  release(t);
}

void load(Translator& t) {
  const std::vector<ptx::Operand> parts = t.elements(t.operand(0));
  const std::vector<Lanes> values = transfer_of(t, 1, parts.size()).load();
  if (t.has("acquire")) t.call(fence, t.new_site());
  for (std::size_t i = 0; i < parts.size(); ++i) t.write(parts[i], values[i], t.is_signed());
}

void store(Translator& t) {
  std::vector<Lanes> values;
  for (const ptx::Operand& part : t.elements(t.operand(1))) {
    values.push_back(t.read(part, element_type(t)));
  }
  if (t.has("release")) order(t);
  transfer_of(t, 0, values.size()).store(values);
}

void update(Translator& t) {
  if (t.bits() > 64) return t.refuse("it came with sm_90");
  const std::size_t address = t.mnemonic().opcode == Opcode::atom ? 1 : 0;
  Transfer transfer = transfer_of(t, address, 1);
  transfer.site().ordered = true;
  transfer.site().acquires = address == 1;
  transfer.site().variant =
      t.which({"add", "min", "max", "and", "or", "xor", "exch", "cas", "inc", "dec"});
  const Lanes operand = t.read(address + 1);
  if (t.has("cas")) t.put(1, t.read(address + 2));
  t.put(0, operand);
  if (t.has("release") || t.has("acq_rel")) release(t);
  transfer.call(atomic);
  if (address == 1) t.write(t.get(0, operand.type()));
}

void use_phased_barrier(Translator& t, Phased operation, std::size_t address,
                        const Lanes& operand) {
  Transfer transfer(t, address_at(t, address), 8);
  transfer.site().ordered = true;
  transfer.site().variant = static_cast<int>(operation);
  transfer.site().acquires = operation == Phased::test || operation == Phased::test_parity;
  if (!transfer.site().acquires) release(t);
  t.put(0, operand.resized(64));
  transfer.call(phased_barrier);
}

void mbarrier(Translator& t) {
  Builder& builder = t.builder();
  if (t.which({"try_wait", "expect_tx"}) < 2) return t.refuse("it came with sm_90");
  if (t.has("pending_count")) return t.write(field(t.read(1), 0, 21).resized(32));
  if (t.has("init")) return use_phased_barrier(t, Phased::init, 0, t.read(1));
  if (t.has("inval")) return use_phased_barrier(t, Phased::invalidate, 0, builder.integer(64, 0));
  const Phased operation = t.has("parity")        ? Phased::test_parity
                           : t.has("test_wait")   ? Phased::test
                           : t.has("arrive_drop") ? Phased::drop
                                                  : Phased::arrive;
  use_phased_barrier(t, operation, 1, t.operand_count() > 2 ? t.read(2) : builder.integer(64, 1));
  const Lanes result = t.get(0, builder.getInt64Ty());
  t.write(t.has("test_wait") ? ~is_zero(result) : result);
}

/// The copy is done at once, which leaves nothing to wait for.
void copy_async(Translator& t) {
  if (t.has("mbarrier")) {
    const Phased operation = t.has("noinc") ? Phased::arrive : Phased::hold;
    return use_phased_barrier(t, operation, 0, t.builder().integer(64, 1));
  }
  if (!t.has("ca") && !t.has("cg")) return;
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
  Transfer(t, t.address(t.operand(0), Space::shared), 4, words).store(values);
}

void allocate(Translator& t) {
  const std::int64_t alignment = t.operand_count() == 3 ? t.operand(2).value : 8;
  if (alignment > 1 << 23 || !llvm::isPowerOf2_64(alignment)) {
    return t.refuse("the alignment must be a power of two up to 2^23");
  }
  t.write(t.apply(stack_allocate, std::max<int>(alignment, 16), {t.read(1).resized(64)}));
}

void hint(Translator& /*t*/) {}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::ld, load},
    {Opcode::ldu, load},
    {Opcode::st, store},
    {Opcode::atom, update},
    {Opcode::red, update},
    {Opcode::cp, copy_async, "not `.bulk`"},
    {Opcode::mbarrier, mbarrier},
    {Opcode::membar, order},
    {Opcode::fence, order},
    {Opcode::alloca_, allocate},
    {Opcode::stacksave,
     [](Translator& t) { t.write(t.apply(stack_save, 0, {t.builder().integer(64, 0)})); }},
    {Opcode::stackrestore,
     [](Translator& t) { t.apply(stack_restore, 0, {t.read(0).resized(64)}); }},
    {Opcode::prefetch, hint},
    {Opcode::prefetchu, hint},
    {Opcode::applypriority, hint},
    {Opcode::discard, hint},
    {Opcode::createpolicy,
     [](Translator& t) {
       if (t.operand_count() > 0) t.write(t.builder().integer(64, 0));
     }},
});

}  // namespace

Definitions memory_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
