#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/transfer.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using ptx::Type;

/// The registers of one operand.
struct Fragment {
  std::vector<ptx::Operand> parts;
  Type holder = Type::b32;
  /// wmma repeats the elements of an f16 factor until they fill eight registers.
  int distinct = 0;

  void put(Translator& t, int first_row) const {
    for (int i = 0; i < distinct; ++i) t.put(first_row + i, t.read(parts[i], holder));
  }
  void get(Translator& t) const {
    llvm::Type* type = t.builder().getIntNTy(ptx::bit_width(holder));
    for (std::size_t i = 0; i < parts.size(); ++i) {
      t.write(parts[i], t.get(static_cast<int>(i) % distinct, type));
    }
  }
};

std::optional<Fragment> fragment(Translator& t, std::size_t index, int rows, int columns, Type type,
                                 bool is_factor) {
  const int bits = type == Type::tf32 ? 32 : ptx::bit_width(type);
  const int tile_columns = is_factor ? 4 * std::max(32 / std::max(bits, 1), 1) : 8;
  const int size = rows * columns;
  if (rows <= 0 || rows > 32 || columns <= 0 || columns > 256 || rows % 8 != 0 ||
      columns % tile_columns != 0 || size > 16 * 256 ||
      fragment_registers(rows, columns, type) > 8) {
    t.refuse("that shape does not go with those types as of sm_80");
    return std::nullopt;
  }
  Fragment result{t.elements(t.operand(index)),
                  type == Type::f64 || type == Type::f32 ? type : Type::b32,
                  fragment_registers(rows, columns, type)};
  const bool repeats = is_factor && type == Type::f16 && t.mnemonic().opcode == Opcode::wmma;
  const std::size_t wanted = repeats ? 8 : result.distinct;
  if (result.parts.size() == wanted) return result;
  t.refuse(fmt::format("operand {} must have {} registers", index + 1, wanted));
  return std::nullopt;
}

void multiply(Translator& t) {
  if (t.has("sp") || t.has("sp::ordered_metadata")) return t.refuse("it has only dense matrices");
  const auto [m, n, k] = shape_of(t.mnemonic());
  const auto [d_type, a_type, b_type, c_type] = multiply_types(t.mnemonic());
  for (const Type type : {a_type, b_type}) {
    if (ptx::is_float(type) && ptx::bit_width(type) <= 8) return t.refuse("it came with sm_89");
  }
  if (t.operand_count() != 4) return t.refuse("it must have four operands");
  // Four products of 8 × 4 take as many registers as one of 8 × 16.
  const bool in_octets = m == 8 && n == 8 && k == 4 && a_type == Type::f16 && b_type == Type::f16;
  const int products = in_octets ? 4 : 1;
  const auto d = fragment(t, 0, m, n * products, d_type, false);
  const auto a = fragment(t, 1, m, k * products, a_type, true);
  const auto b = fragment(t, 2, n, k * products, b_type, true);
  const auto c = fragment(t, 3, m, n * products, c_type, false);
  if (!d || !a || !b || !c) return;
  a->put(t, 0);
  b->put(t, a->distinct);
  c->put(t, a->distinct + b->distinct);
  t.call(in_octets ? multiply_in_octets : multiply_matrices, t.new_site());
  d->get(t);
}

/// For the sanitizer, before and after an access that the warp makes as one.
void sync_lanes(Translator& t) {
  if (t.unit().sanitize) t.call(note_warp_sync, t.new_site());
}

void move_fragment(Translator& t) {
  const bool loads = t.has("load");
  const auto [m, n, k] = shape_of(t.mnemonic());
  const bool is_factor = t.has("a") || t.has("b");
  const int rows = t.has("b") ? n : m;
  const int columns = is_factor ? k : n;
  const auto registers = fragment(t, loads ? 0 : 1, rows, columns, t.type(), is_factor);
  if (!registers) return;
  const int packed = t.has("row") != t.has("b") ? columns : rows;
  const auto size = static_cast<std::uint32_t>(ptx::size_of(registers->holder));
  Transfer transfer(t, t.address(t.operand(loads ? 1 : 0), t.mnemonic().space()),
                    std::min<std::uint32_t>(size, ptx::size_of(t.type())));
  t.put(address_row - 1, t.operand_count() == 3 ? t.read(2) : t.builder().integer(32, packed));
  if (!loads) registers->put(t, 0);
  sync_lanes(t);
  transfer.call(loads ? load_fragment : store_fragment);
  sync_lanes(t);
  if (loads) registers->get(t);
}

void load_matrices(Translator& t) {
  const Fragment registers{t.elements(t.operand(0)), Type::b32, 1 << t.which({"x1", "x2"})};
  Transfer transfer(t, t.address(t.operand(1), t.mnemonic().space()), 4, 4);
  // Each of the first lanes names one row of 16 bytes.
  const Mask naming = all_lanes >> (warp_size - 8 * registers.distinct);
  sync_lanes(t);
  transfer.call(loader_for(transfer.site()), t.builder().CreateAnd(t.active(), naming));
  sync_lanes(t);
  Site& site = t.new_site();
  site.count = registers.distinct;
  t.call(spread_matrices, site);
  if (t.has("trans")) t.call(transpose_matrix, site);
  registers.get(t);
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::mma, multiply, "not `.sp`"},
    {Opcode::wmma, [](Translator& t) { t.has("mma") ? multiply(t) : move_fragment(t); }},
    {Opcode::ldmatrix, load_matrices},
    {Opcode::movmatrix, [](Translator& t) { t.write(t.apply(transpose_matrix, 0, {t.read(1)})); }},
});

}  // namespace

Definitions matrix_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
