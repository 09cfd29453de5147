#include <algorithm>
#include <cmath>
#include <limits>

#include "core/base/text.h"
#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Type;

/// Where the elements of a matrix are in a warp's registers. Every fragment of mma is a grid of
/// tiles eight rows high: a row belongs to four lanes, each with a run of elements. B is laid out
/// as its transpose. The manual leaves wmma's layout open, so it is the same here.
struct Fragment {
  int rows = 0;
  int columns = 0;
  Type type = Type::none;
  bool accumulates = false;

  int bits() const { return type == Type::tf32 ? 32 : ptx::bit_width(type); }
  int run() const { return accumulates ? 2 : std::max(32 / bits(), 1); }
  int elements() const { return rows * columns / warp_size; }

  struct Cell {
    int row;
    int column;
  };
  Cell cell(int lane, int element) const {
    const int tile = element / run();
    return {lane / 4 + 8 * (tile % (rows / 8)),
            (tile / (rows / 8) * 4 + lane % 4) * run() + element % run()};
  }

  std::uint64_t get(const Row* registers, int lane, int element) const {
    if (bits() == 64) return registers[element].get<std::uint64_t>(lane);
    const int at = element * bits();
    return registers[at / 32].get<std::uint32_t>(lane) >> at % 32 & (~0U >> (32 - bits()));
  }
  /// Elements must come in order.
  void put(Row* registers, int lane, int element, std::uint64_t value) const {
    if (bits() == 64) return registers[element].set(lane, value);
    const int at = element * bits();
    Row& row = registers[at / 32];
    const std::uint32_t earlier = at % 32 == 0 ? 0 : row.get<std::uint32_t>(lane);
    row.set<std::uint32_t>(lane, earlier | value << at % 32);
  }
};

double decode(Type type, std::uint64_t bits) {
  switch (type) {
    case Type::f16:
      return f16_to_float(bits);
    case Type::bf16:
      return bf16_to_float(bits);
    case Type::tf32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits & 0xffffe000));
    case Type::f32:
      return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
    case Type::f64:
      return std::bit_cast<double>(bits);
    default: {
      const int unused = ptx::is_signed(type) ? 64 - ptx::bit_width(type) : 0;
      return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
    }
  }
}

std::uint64_t encode(Type type, double value, bool saturates) {
  switch (type) {
    case Type::f16:
      return std::isnan(value) ? 0x7fff : to_f16(value);
    case Type::f32:
      return std::isnan(value) ? 0x7fffffff
                               : std::bit_cast<std::uint32_t>(static_cast<float>(value));
    case Type::f64:
      return std::bit_cast<std::uint64_t>(value);
    default:
      using Limits = std::numeric_limits<std::int32_t>;
      if (saturates) value = std::clamp<double>(value, Limits::min(), Limits::max());
      return static_cast<std::uint32_t>(static_cast<std::int64_t>(value));
  }
}

/// The largest is A of m16n8k256.
using Matrix = std::array<double, std::size_t{16} * 256>;

void unpack(const Fragment& fragment, const Row* registers, Matrix& matrix) {
  const int columns = fragment.columns;
  const int bits = fragment.bits();
  for (int element = 0; element < fragment.elements(); ++element) {
    const auto [top, left] = fragment.cell(0, element);
    const int run = fragment.run();
    const Row& row = registers[bits == 64 ? element : element * bits / 32];
    for (int lane = 0; lane < warp_size; ++lane) {
      const std::uint64_t value =
          bits == 64 ? row.get<std::uint64_t>(lane)
                     : row.get<std::uint32_t>(lane) >> element * bits % 32 & (~0U >> (32 - bits));
      matrix[(top + lane / 4) * columns + left + lane % 4 * run] = decode(fragment.type, value);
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

MatrixShape shape_of(const ptx::Mnemonic& mnemonic) {
  for (const std::string_view word : mnemonic.modifiers) {
    const std::size_t n = word.find('n');
    const std::size_t k = word.find('k');
    if (!word.starts_with('m') || k == std::string_view::npos || n > k) continue;
    const auto number = [word](std::size_t letter, std::size_t end) {
      return parse_integer<int>(word.substr(letter + 1, end - letter - 1)).value_or(0);
    };
    return {number(0, n), number(n, k), number(k, word.size())};
  }
  return {};
}

std::array<Type, 4> multiply_types(const ptx::Mnemonic& mnemonic) {
  if (mnemonic.types.size() == 2) return {mnemonic.type(0), Type::f16, Type::f16, mnemonic.type(1)};
  return {mnemonic.type(0), mnemonic.type(1), mnemonic.type(2), mnemonic.type(3)};
}

int fragment_registers(int rows, int columns, Type type) {
  const Fragment fragment{rows, columns, type};
  return fragment.elements() * std::min(fragment.bits(), 32) / 32;
}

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

void multiply_matrices(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  if (lanes == 0) return;
  const ptx::Mnemonic& mnemonic = site.mnemonic();
  const auto [m, n, k] = shape_of(mnemonic);
  const auto [d_type, a_type, b_type, c_type] = multiply_types(mnemonic);
  const Row* registers = warp.rows;
  Matrix a;
  Matrix b;
  Matrix c;
  unpack({m, k, a_type}, registers, a);
  registers += fragment_registers(m, k, a_type);
  unpack({n, k, b_type}, registers, b);
  registers += fragment_registers(n, k, b_type);
  unpack({m, n, c_type, true}, registers, c);

  const Fragment d{m, n, d_type, true};
  const bool differs = mnemonic.has("xor");
  const bool saturates = mnemonic.has("satfinite");
  for (int element = 0; element < d.elements(); ++element) {
    for (int lane = 0; lane < warp_size; ++lane) {
      const auto [row, column] = d.cell(lane, element);
      const double* x = &a[row * k];
      const double* y = &b[column * k];
      double sum = c[row * n + column];
      if (differs) {
        for (int i = 0; i < k; ++i) sum += x[i] != y[i] ? 1 : 0;
      } else if (d_type == Type::f64) {
        for (int i = 0; i < k; ++i) sum = std::fma(x[i], y[i], sum);
      } else {
        for (int i = 0; i < k; ++i) sum += x[i] * y[i];
      }
      d.put(warp.rows, lane, element, encode(d_type, sum, saturates));
    }
  }
}

void multiply_in_octets(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  const auto types = multiply_types(site.mnemonic());
  std::vector<bool> by_row;
  for (const std::string_view word : site.mnemonic().modifiers) {
    if (word == "row" || word == "col") by_row.push_back(word == "row");
  }
  by_row.resize(2);
  const Row* rows = warp.rows;
  const Fragment half{.type = Type::f16};
  const auto factor = [&](int index, int octet, int outer, int k) {
    const bool along_k = by_row[index] == (index == 0);
    const int lane = octet * 4 + outer / 4 * 16 + (along_k ? outer % 4 : k);
    return decode(Type::f16, half.get(rows + 2 * index, lane, along_k ? k : outer % 4));
  };
  const auto cell = [](Type type, int lane, int i) {
    const int lower = lane / 16 * 4;
    return type == Type::f16 ? (lower + lane % 4) * 8 + i
                             : (lower + (lane & 1) + (i & 2)) * 8 + (i & 4) + (lane & 2) + (i & 1);
  };
  std::array<std::array<double, 64>, 4> sums{};
  for (const int lane : each(lanes)) {
    const int octet = lane / 4 % 4;
    for (int i = 0; i < 8; ++i) {
      const int at = cell(types[3], lane, i);
      double& sum = sums[octet][at];
      sum = decode(types[3], Fragment{.type = types[3]}.get(rows + 4, lane, i));
      for (int k = 0; k < 4; ++k) sum += factor(0, octet, at / 8, k) * factor(1, octet, at % 8, k);
    }
  }
  for (const int lane : each(lanes)) {
    for (int i = 0; i < 8; ++i) {
      const double sum = sums[lane / 4 % 4][cell(types[0], lane, i)];
      Fragment{.type = types[0]}.put(warp.rows, lane, i, encode(types[0], sum, false));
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
