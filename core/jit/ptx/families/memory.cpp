#include <array>

#include "core/jit/ptx/families/async.h"
#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/transfer.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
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

void order(Translator& t) {
  if (t.has("proxy")) return fence_between_proxies(t);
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
  if (t.has("async")) return store_async(t);
  std::vector<Lanes> values;
  for (const ptx::Operand& part : t.elements(t.operand(1))) {
    values.push_back(t.read(part, element_type(t)));
  }
  if (t.has("release")) order(t);
  transfer_of(t, 0, values.size()).store(values);
}

void update(Translator& t) {
  if (t.has("async")) return store_async(t);
  const std::size_t address = t.mnemonic().opcode == Opcode::atom ? 1 : 0;
  std::vector<ptx::Operand> operands = t.elements(t.operand(address + 1));
  const std::size_t count = operands.size();
  if (count * ptx::size_of(element_type(t)) > 16) return t.refuse("it moves at most 128 bits");
  if (t.type() == Type::b128 && count != 2) return t.refuse("its operands must be registers");
  if (t.has("cas"))
    std::ranges::copy(t.elements(t.operand(address + 2)), std::back_inserter(operands));
  Transfer transfer = transfer_of(t, address, count);
  transfer.site().ordered = true;
  transfer.site().acquires = address == 1;
  transfer.site().variant = reduction_of(t);
  int row = 0;
  for (const ptx::Operand& operand : operands) t.put(row++, t.read(operand, element_type(t)));
  if (t.has("release") || t.has("acq_rel")) release(t);
  transfer.call(atomic);
  if (address == 0) return;
  row = 0;
  for (const ptx::Operand& result : t.elements(t.operand(0))) {
    t.write(result, t.get(row++, t.builder().getIntNTy(ptx::bit_width(element_type(t)))));
  }
}

/// A multimem address stands for a copy on each GPU of a team, and here the team has one.
void access_copies(Translator& t) {
  if (t.bits() * t.mnemonic().lanes > 128) return t.refuse("it moves at most 128 bits");
  if (t.has("ld_reduce")) return load(t);
  t.has("st") ? store(t) : update(t);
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
    {Opcode::multimem, access_copies, "as on a team of one GPU"},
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
