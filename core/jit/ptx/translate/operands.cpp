// How a Translator reads and writes operands.

#include <algorithm>
#include <bit>

#include "core/jit/ptx/families/clusters.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/translate/translator.h"
#include "core/ptx/instructions.h"

namespace wattlab::jit::simt {
namespace {

using ptx::OperandKind;
using ptx::Space;
using ptx::Type;

std::uint64_t literal_bits(const ptx::Operand& literal, Type type) {
  const auto bits = static_cast<std::uint64_t>(literal.value);
  const bool is_single = literal.kind == OperandKind::f32;
  if (literal.kind == OperandKind::integer && type != Type::f32 && type != Type::f64) {
    return type == Type::pred ? (bits != 0 ? 1 : 0) : bits;
  }
  const double value = literal.kind == OperandKind::integer ? static_cast<double>(literal.value)
                       : is_single ? std::bit_cast<float>(static_cast<std::uint32_t>(bits))
                                   : std::bit_cast<double>(bits);
  switch (ptx::bit_width(type)) {
    case 64:
      return std::bit_cast<std::uint64_t>(value);
    case 16:
      return type == Type::bf16 ? to_bf16(value) : to_f16(value);
    default:
      return is_single ? bits : std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
}

std::uint32_t along(Dim3 extent, int axis) {
  return axis == 0 ? extent.x : axis == 1 ? extent.y : extent.z;
}

}  // namespace

int Translator::width_of(const ptx::Operand& named) const {
  if (named.kind != OperandKind::reg) return 0;
  return ptx::bit_width(unit_.module.symbols[named.symbol].variable->type);
}

RegisterId Translator::register_of(const ptx::Operand& named) const {
  return {named.symbol, std::max<int>(named.component, 0), std::min(width_of(named), 64)};
}

std::vector<ptx::Operand> Translator::elements(const ptx::Operand& whole) const {
  if (whole.kind == OperandKind::vector) return {whole.elements.begin(), whole.elements.end()};
  int count = 1;
  if (whole.kind == OperandKind::reg && whole.component < 0) {
    count = width_of(whole) == 128 ? 2 : unit_.module.symbols[whole.symbol].variable->lanes;
  } else if (whole.kind == OperandKind::special && whole.component < 0) {
    count = ptx::info(whole.special).is_vector ? 4 : 1;
  }
  std::vector<ptx::Operand> parts(count, whole);
  for (int i = 0; count > 1 && i < count; ++i) parts[i].component = static_cast<std::int8_t>(i);
  return parts;
}

Held Translator::fetch(const ptx::Operand& from, Type as) {
  Held held;
  if (from.kind == OperandKind::reg) {
    held = registers_.read(register_of(from));
    invariant_ &= held.invariant;
    if (from.value != 0) held = {held.exact() + from.value};
  } else if (from.kind == OperandKind::name || from.kind == OperandKind::address) {
    const Address place = address(from, Space::reg);
    held.value = place.value + place.offset;
  } else if (from.kind == OperandKind::special) {
    held.value = special(from);
  } else {
    held.value = builder_.integer(64, static_cast<std::int64_t>(literal_bits(from, as)));
  }
  const int bits = as == Type::none   ? held.value.bits()
                   : as == Type::tf32 ? 32
                                      : ptx::bit_width(as);
  if (bits != held.value.bits()) held = {held.exact().resized(bits)};
  if (from.negated && bits == 1) held.value = ~held.value;
  return held;
}

Lanes Translator::read(const ptx::Operand& from, Type as) { return fetch(from, as).exact(); }

Lanes Translator::read(std::size_t index) {
  return read(operand(index), instruction_->rules()[index].type);
}

Lanes Translator::read_real(std::size_t index) {
  return fetch(operand(index), instruction_->rules()[index].type).value.as_float();
}

void Translator::write(const ptx::Operand& to, const Lanes& value, bool extend_sign) {
  assign(to, {.value = value.as_integer(), .host_nan = value.type()->isFloatTy()}, extend_sign);
}

void Translator::write_pair(const Lanes& value, const Lanes& predicate) {
  if (operand(0).kind != OperandKind::pair) return write(value);
  write(operand(0).elements[0], value);
  write(operand(0).elements[1], predicate);
}

void Translator::assign(const ptx::Operand& to, Held held, bool extend_sign) {
  if (to.kind != OperandKind::reg) return;
  const RegisterId id = register_of(to);
  if (id.bits != held.value.bits()) held = {held.exact().resized(id.bits, extend_sign)};
  assign(id, held);
}

void Translator::assign(RegisterId id, Held held) {
  held.invariant = invariant_;
  if (unit_.debug) trace_write(id, held);
  if (guard_) {
    const Held old = registers_.read(id);
    held = {select(guard_, held.exact(), old.exact()), invariant_ && old.invariant};
  }
  registers_.write(id, held);
}

Lanes Translator::carry() {
  varies();
  return registers_.read(carry_flag).value;
}

void Translator::set_carry(const Lanes& value) { assign(carry_flag, {value}); }

std::optional<Placement> Translator::placement_of(ptx::SymbolId symbol) {
  if (const auto found = unit_.placements.find(symbol); found != unit_.placements.end()) {
    return found->second;
  }
  refuse(fmt::format("'{}' has no memory in this module", unit_.module.symbols[symbol].name));
  return std::nullopt;
}

Lanes Translator::address_of(ptx::SymbolId symbol) {
  const ptx::Symbol& named = unit_.module.symbols[symbol];
  if (named.kind == ptx::SymbolKind::function) {
    return builder_.integer(64, static_cast<std::int64_t>(address_of_routine(named.function)));
  }
  const Placement placement = placement_of(symbol).value_or(Placement{});
  const Lanes offset = builder_.integer(64, static_cast<std::int64_t>(placement.offset));
  if (placement.space != Space::local || function_.is_entry) return offset;
  return bounded_word(offsetof(Warp, local_base), max_local_bytes, 4).resized(64) + offset;
}

Address Translator::address(const ptx::Operand& brackets, Space space) {
  Address result{space, builder_.integer(64, 0), brackets.value};
  // A function's parameters, and the arguments of calls, are in its frame.
  if (space == Space::param && !function_.is_entry) result.space = Space::local;
  if (brackets.symbol == ptx::no_symbol) return result;
  const ptx::Symbol& base = unit_.module.symbols[brackets.symbol];
  if (base.kind == ptx::SymbolKind::reg) {
    result.value = read({.kind = OperandKind::reg, .symbol = brackets.symbol}, Type::none);
    if (result.value.bits() < 32) result.value = result.value.resized(32);
  } else {
    result.value = address_of(brackets.symbol);
  }
  if (base.kind == ptx::SymbolKind::variable) {
    const Placement placement = placement_of(brackets.symbol).value_or(Placement{});
    result.space = placement.space;
    if (!brackets.elements.empty()) {
      const auto size = static_cast<std::int64_t>(ptx::size_of(base.variable->type));
      const Lanes index = read(brackets.elements[0], Type::none).resized(64, true);
      result.value = result.value + index * index.like(size * base.variable->lanes);
    } else if (placement.space == Space::local) {
      result.in_frame = static_cast<std::int64_t>(placement.offset) + result.offset;
    }
  }
  if (const auto known = (result.value + result.offset).constant(); known && function_.is_entry) {
    const auto in_window = static_cast<std::uint64_t>(*known) - start_of(Window::local);
    if (result.space == Space::local) result.in_frame = known;
    if (result.space == Space::generic && in_window < max_local_bytes) result.in_frame = in_window;
  }
  return result;
}

Lanes Translator::bounded_word(std::size_t offset, std::uint64_t most, unsigned low_zeros) {
  if (most == 0) return builder_.integer(32, 0);
  llvm::Value* word = builder_.CreateLoad(builder_.getInt32Ty(), warp_field(offset));
  const auto end = static_cast<std::uint32_t>(most + 1);
  builder_.assume(word, {llvm::ConstantRange::getNonEmpty(llvm::APInt(32, 0), llvm::APInt(32, end)),
                         low_zeros});
  return builder_.uniform(word);
}

Lanes Translator::thread_index(int axis) {
  const Dim3 block = unit_.shape.block;
  const std::size_t offset = offsetof(Warp, tid) + axis * sizeof(PerLane<std::uint32_t>);
  Pattern pattern{};
  std::uint32_t most = 0;
  std::uint32_t bits = 0;
  for (std::uint32_t thread = 0; thread < block.volume(); ++thread) {
    const std::uint32_t lane = thread % warp_size;
    const std::uint32_t first = thread_coordinates(block, thread - lane)[axis];
    const std::int64_t step = std::int64_t{thread_coordinates(block, thread)[axis]} - first;
    if (thread < warp_size) pattern[lane] = step;
    if (pattern[lane] != step) {
      llvm::Type* type = llvm::FixedVectorType::get(builder_.getInt32Ty(), warp_size);
      return {builder_, builder_.CreateAlignedLoad(type, warp_field(offset), llvm::Align(64))};
    }
    most = std::max(most, first);
    bits |= first;
  }
  return builder_.patterned(bounded_word(offset, most, std::countr_zero(bits)).first(), pattern);
}

Lanes Translator::special(const ptx::Operand& named) {
  using enum ptx::Special;
  const int axis = std::max<int>(named.component, 0);
  const auto word = [this](std::int64_t value) { return builder_.integer(32, value); };
  const auto own = [&] { return word(1) << builder_.lane_index(); };
  if (axis == 3) return word(0);
  if (const Lanes value = read_launch_register(*this, named)) return value;
  switch (named.special) {
    case tid:
      return thread_index(axis);
    case ntid:
      return word(along(unit_.shape.block, axis));
    case ctaid:
      return bounded_word(offsetof(Warp, ctaid) + axis * 4, along(unit_.shape.grid, axis) - 1);
    case nctaid:
      return bounded_word(offsetof(Warp, nctaid) + axis * 4, along(unit_.shape.grid, axis));
    case laneid:
      return builder_.lane_index();
    case warpid:
      return bounded_word(offsetof(Warp, index), warp_size - 1);
    case nwarpid:
      return word(64);
    case nsmid:
    case gridid:
      return word(1);
    case smid:
    case current_graph_exec:
    case envreg:
    case pm:
    case pm_64:
    case reserved_smem_offset_begin:
    case reserved_smem_offset:
      return word(0);
    case reserved_smem_offset_end:
    case reserved_smem_offset_cap:
      return word(reserved_shared_bytes);
    case lanemask_eq:
      return own();
    case lanemask_lt:
      return own() - 1;
    case lanemask_le:
      return own() | (own() - 1);
    case lanemask_ge:
      return ~(own() - 1);
    case lanemask_gt:
      return ~(own() | (own() - 1));
    case dynamic_smem_size:
      return word(static_cast<std::int64_t>(unit_.shape.shared_bytes));
    case aggr_smem_size:
    case total_smem_size: {
      std::int64_t total = named.special == aggr_smem_size ? reserved_shared_bytes : 0;
      for (const Extent& extent : unit_.program.shared) {
        if (extent.name != reserved_shared_name) total += static_cast<int>(extent.size);
      }
      return word(total);
    }
    case clock:
    case clock_hi:
    case clock64:
    case globaltimer:
    case globaltimer_lo:
    case globaltimer_hi: {
      call(read_clock, new_site());
      llvm::Value* row = get(0, builder_.getInt64Ty()).first();
      const Lanes now = builder_.uniform(builder_.CreateExtractElement(row, std::uint64_t{0}));
      return named.special == clock_hi || named.special == globaltimer_hi ? now >> 32 : now;
    }
    default:
      refuse(fmt::format("{} came after sm_90", ptx::info(named.special).name));
      return word(0);
  }
}

}  // namespace wattlab::jit::simt
