#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/transfer.h"
#include "core/jit/ptx/families/wgmma.h"
#include "core/jit/ptx/runtime/fragment.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using ptx::Type;

/// The registers of one operand.
struct Holders {
  std::vector<ptx::Operand> parts;
  Type holder = Type::b32;
  /// wmma repeats the elements of an f16 factor until they fill eight registers.
  int distinct = 0;

  void put(Translator& t, int first_row) const {
    for (int i = 0; i < distinct; ++i) t.put(first_row + i, t.read(parts[i], holder));
  }
  void get(Translator& t, int first_row = 0) const {
    llvm::Type* type = t.builder().getIntNTy(ptx::bit_width(holder));
    for (std::size_t i = 0; i < parts.size(); ++i) {
      t.write(parts[i], t.get(first_row + static_cast<int>(i) % distinct, type));
    }
  }
};

std::optional<Holders> fragment(Translator& t, std::size_t index, int rows, int columns, Type type,
                                bool is_factor) {
  const int bits = type == Type::tf32 ? 32 : ptx::bit_width(type);
  const int tile_columns = is_factor ? 4 * std::max(32 / std::max(bits, 1), 1) : 8;
  const int size = rows * columns;
  if (rows <= 0 || rows > 32 || columns <= 0 || columns > 256 || rows % 8 != 0 ||
      columns % tile_columns != 0 || size > 16 * 256 ||
      Fragment(rows, columns, type).registers() > 8) {
    t.refuse("that shape does not go with those types");
    return std::nullopt;
  }
  Holders result{t.elements(t.operand(index)),
                 type == Type::f64 || type == Type::f32 ? type : Type::b32,
                 Fragment(rows, columns, type).registers()};
  const bool repeats = is_factor && type == Type::f16 && t.mnemonic().opcode == Opcode::wmma;
  const std::size_t wanted = repeats ? 8 : result.distinct;
  if (result.parts.size() == wanted) return result;
  t.refuse(fmt::format("operand {} must have {} registers", index + 1, wanted));
  return std::nullopt;
}

/// Whether the tensor cores up to sm_90 take these types, in a shape that their registers can hold.
bool is_known(const ptx::MatrixProduct& product) {
  const auto is = [](Type type, std::initializer_list<Type> choices) {
    return std::ranges::count(choices, type) > 0;
  };
  const auto factors_are = [&](std::initializer_list<Type> choices) {
    return is(product.a, choices) && is(product.b, choices);
  };
  const auto sums_are = [&](std::initializer_list<Type> choices) {
    return is(product.c, choices) && is(product.d, choices);
  };
  const int row_bits = product.depth() * ptx::bit_width(product.a);
  if (product.is_sparse && (product.shape.m != 16 || (row_bits != 128 && row_bits != 256) ||
                            is(product.a, {Type::f64, Type::b1}))) {
    return false;
  }
  if (factors_are({Type::f64})) return sums_are({Type::f64});
  if (row_bits > 256) return false;
  if (factors_are({Type::f16}) || factors_are({Type::e4m3, Type::e5m2})) {
    return sums_are({Type::f16, Type::f32});
  }
  if (factors_are({Type::bf16}) || factors_are({Type::tf32})) return sums_are({Type::f32});
  return sums_are({Type::s32}) && (factors_are({Type::s8, Type::u8}) ||
                                   factors_are({Type::s4, Type::u4}) || factors_are({Type::b1}));
}

void multiply(Translator& t) {
  Product product{ptx::product_of(t.mnemonic())};
  if (t.has("kind::f8f6f4")) return t.refuse("it came with sm_100");
  if (!is_known(product)) return t.refuse("that shape does not go with those types as of sm_90");
  const auto [m, n, k] = product.shape;
  // Four products of 8 × 4 take as many registers as one of 8 × 16.
  const bool in_octets = m == 8 && n == 8 && k == 4 && product.a == Type::f16;
  const int products = in_octets ? 4 : 1;
  const auto d = fragment(t, 0, m, n * products, product.d, false);
  const auto a = fragment(t, 1, m, product.depth() * products, product.a, true);
  const auto b = fragment(t, 2, n, k * products, product.b, true);
  const auto c = fragment(t, 3, m, n * products, product.c, false);
  if (!d || !a || !b || !c) return;
  a->put(t, 0);
  b->put(t, a->distinct);
  c->put(t, a->distinct + b->distinct);
  if (product.is_sparse) {
    t.put(metadata_row, t.read(4));
    product.selector = static_cast<int>(t.operand(5).value & 3);
  }
  t.call(in_octets ? multiply_in_octets : multiply_matrices, new_product(t, product));
  d->get(t, accumulator_row);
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
  const Holders registers{t.elements(t.operand(0)), Type::b32, 1 << t.which({"x1", "x2"})};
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

void store_matrices(Translator& t) {
  const Holders registers{t.elements(t.operand(1)), Type::b32, 1 << t.which({"x1", "x2"})};
  registers.put(t, 0);
  Site& site = t.new_site();
  site.count = registers.distinct;
  if (t.has("trans")) t.call(transpose_matrix, site);
  t.call(gather_matrices, site);
  Transfer transfer(t, t.address(t.operand(0), t.mnemonic().space()), 4, 4);
  const Mask naming = all_lanes >> (warp_size - 8 * registers.distinct);
  sync_lanes(t);
  transfer.call(storer_for(transfer.site()), t.builder().CreateAnd(t.active(), naming));
  sync_lanes(t);
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::mma, multiply},
    {Opcode::wmma, [](Translator& t) { t.has("mma") ? multiply(t) : move_fragment(t); }},
    {Opcode::ldmatrix, load_matrices},
    {Opcode::stmatrix, store_matrices},
    {Opcode::wgmma, translate_wgmma},
    {Opcode::movmatrix, [](Translator& t) { t.write(t.apply(transpose_matrix, 0, {t.read(1)})); }},
});

}  // namespace

Definitions matrix_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
