#include <algorithm>
#include <cmath>

#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/block.h"
#include "core/jit/ptx/runtime/fragment.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Type;

/// Its sums are a chain of fused multiply-adds.
void multiply_doubles(const Product& product, Row* rows) {
  const auto [m, n, k] = product.shape;
  const std::array fragments{Fragment(m, k, Type::f64), Fragment(n, k, Type::f64),
                             Fragment(m, n, Type::f64, true)};
  // No fragment has more than eight registers.
  std::array<std::array<double, std::size_t{8} * warp_size>, 3> matrices;
  const Row* registers = rows;
  for (std::size_t i = 0; i < fragments.size(); ++i) {
    for (int element = 0; element < fragments[i].elements(); ++element, ++registers) {
      for (int lane = 0; lane < warp_size; ++lane) {
        const auto [row, column] = fragments[i].cell(lane, element);
        matrices[i][row * (i == 2 ? n : k) + column] = registers->get<double>(lane);
      }
    }
  }
  const auto& [a, b, c] = matrices;
  for (int element = 0; element < fragments[2].elements(); ++element) {
    for (int lane = 0; lane < warp_size; ++lane) {
      const auto [row, column] = fragments[2].cell(lane, element);
      double sum = c[row * n + column];
      for (int i = 0; i < k; ++i) sum = std::fma(a[row * k + i], b[column * k + i], sum);
      rows[accumulator_row + element].set(lane, sum);
    }
  }
}

Fragment fragment_of(const ptx::Mnemonic& mnemonic) {
  const auto [m, n, k] = shape_of(mnemonic);
  if (mnemonic.has("a")) return {m, k, mnemonic.type()};
  if (mnemonic.has("b")) return {n, k, mnemonic.type()};
  return {m, n, mnemonic.type(), true};
}

/// Locates each element of a wmma fragment, and visits it with its first bit in that byte.
template <typename Visit>
void visit_fragment(Warp& warp, const Site& site, Intent intent, Mask lanes, std::uint64_t base,
                    Visit visit) {
  const Fragment fragment = fragment_of(site.mnemonic());
  const bool by_row = site.mnemonic().has("row") != site.mnemonic().has("b");
  Access access(warp, site, intent, lanes, base);
  access.bytes = std::max(fragment.bits() / 8, 1);
  const PerLane<std::uint64_t> starts = access.addresses;
  PerLane<int> shifts{};
  Row stored{};
  access.values = &stored;
  for (int element = 0; element < fragment.elements(); ++element) {
    for (const int lane : each(lanes)) {
      const auto [row, column] = fragment.cell(lane, element);
      const std::uint64_t stride = warp.rows[address_row - 1].get<std::uint32_t>(lane);
      const std::uint64_t at =
          (by_row ? row * stride + column : column * stride + row) * fragment.bits();
      access.addresses[lane] = starts[lane] + at / 8;
      shifts[lane] = static_cast<int>(at % 8);
      if (intent != Intent::write) continue;
      const std::uint64_t value = fragment.get(warp.rows, lane, element);
      std::memcpy(&stored.bytes[std::size_t{access.bytes} * lane], &value, access.bytes);
    }
    if (!locate(warp, access)) return;
    for (const int lane : each(lanes)) visit(fragment, access, lane, element, shifts[lane]);
  }
}

std::uint16_t half_at(const Row& row, int lane, int half) {
  return row.get<std::uint16_t>(lane * 2 + half);
}

}  // namespace

void spread_matrices(Warp& warp, const Site& site, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  const std::array<Row, 4> words{warp.rows[0], warp.rows[1], warp.rows[2], warp.rows[3]};
  for (int matrix = 0; matrix < static_cast<int>(site.count); ++matrix) {
    for (int lane = 0; lane < warp_size; ++lane) {
      warp.rows[matrix].set(lane, words[lane % 4].get<std::uint32_t>(matrix * 8 + lane / 4));
    }
  }
}

void transpose_matrix(Warp& warp, const Site& site, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  for (std::uint32_t matrix = 0; matrix < site.count; ++matrix) {
    const Row before = warp.rows[matrix];
    for (int at = 0; at < 64; ++at) {
      const int from = at % 8 * 8 + at / 8;
      warp.rows[matrix].set(at, half_at(before, from / 2, from % 2));
    }
  }
}

void gather_matrices(Warp& warp, const Site& site, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  const std::array<Row, 4> tiles{warp.rows[0], warp.rows[1], warp.rows[2], warp.rows[3]};
  for (int matrix = 0; matrix < static_cast<int>(site.count); ++matrix) {
    for (int lane = 0; lane < warp_size; ++lane) {
      warp.rows[lane % 4].set(matrix * 8 + lane / 4, tiles[matrix].get<std::uint32_t>(lane));
    }
  }
}

void multiply_matrices(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  if (lanes == 0) return;
  const Product& product = warp.block->launch().program.products[site.variant];
  if (product.d == Type::f64) return multiply_doubles(product, warp.rows);
  const auto [m, n, k] = product.shape;
  const Fragment a(m, product.depth(), product.a);
  const Fragment b(n, k, product.b);
  const Row* b_rows = warp.rows + a.registers();

  std::array<Strip, TensorCore::max_rows / line_size> strips;
  for (int i = 0; i < m / line_size; ++i) a.unpack(warp.rows, i, strips[i]);
  const TensorCore core(product, std::span(strips).first(m / line_size),
                        warp.rows[metadata_row].words());
  std::array<Line, TensorCore::max_rows> lines;
  const std::span sums = std::span(lines).first(m);
  for (int i = 0; i < n / line_size; ++i) {
    b.unpack(b_rows, i, strips[0]);
    Fragment(m, n, product.c, true).unpack_sums(b_rows + b.registers(), i, sums);
    core.multiply(strips[0], sums);
    Fragment(m, n, product.d, true).pack_sums(sums, i, warp.rows + accumulator_row);
  }
}

void multiply_in_octets(Warp& warp, const Site& site, Mask /*lanes*/, std::uint64_t /*scalar*/) {
  const Product& product = warp.block->launch().program.products[site.variant];
  std::vector<bool> by_row;
  for (const std::string_view word : site.mnemonic().modifiers) {
    if (word == "row" || word == "col") by_row.push_back(word == "row");
  }
  by_row.resize(2);
  const auto held_as = [](Type type) { return Fragment(8, 32, type); };
  const auto lane_of = [](int octet, int member) {
    return octet * 4 + member / 4 * 16 + member % 4;
  };
  const auto sum_at = [](std::span<Line> sums, Type type, int lane, int i) -> std::uint32_t& {
    const int lower = lane / 16 * 4;
    return type == Type::f16 ? sums[lower + lane % 4][i]
                             : sums[lower + (lane & 1) + (i & 2)][(i & 4) + (lane & 2) + (i & 1)];
  };
  for (int octet = 0; octet < 4; ++octet) {
    std::array<Strip, 2> factors;
    std::array<Line, line_size> sums;
    for (int member = 0; member < 8; ++member) {
      const int lane = lane_of(octet, member);
      for (int i = 0; i < 8; ++i) {
        const int factor = i / 4;
        const bool along_k = by_row[factor] == (factor == 0);
        factors[factor][along_k ? i % 4 : member % 4][along_k ? member : member / 4 * 4 + i % 4] =
            held_as(Type::f16).get(warp.rows, lane, i);
        sum_at(sums, product.c, lane, i) = held_as(product.c).get(warp.rows + 4, lane, i);
      }
    }
    TensorCore(product, std::span(factors).first(1), {}).multiply(factors[1], sums);
    for (int member = 0; member < 8; ++member) {
      const int lane = lane_of(octet, member);
      for (int i = 0; i < 8; ++i) {
        held_as(product.d).put(warp.rows + accumulator_row, lane, i,
                               sum_at(sums, product.d, lane, i));
      }
    }
  }
}

void load_fragment(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  visit_fragment(
      warp, site, Intent::read, lanes, base,
      [&](const Fragment& fragment, const Access& access, int lane, int element, int shift) {
        std::uint64_t value = 0;
        access.read(lane, &value);
        value = value >> shift & ~std::uint64_t{0} >> (64 - fragment.bits());
        fragment.put(warp.rows, lane, element, value);
      });
}

void store_fragment(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  visit_fragment(warp, site, Intent::write, lanes, base,
                 [](const Fragment&, const Access& access, int lane, int, int) {
                   access.write(lane, &access.values->bytes[std::size_t{access.bytes} * lane]);
                 });
}

}  // namespace wattlab::jit::simt
