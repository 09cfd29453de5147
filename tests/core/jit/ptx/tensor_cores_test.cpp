#include <fmt/ranges.h>

#include <numeric>
#include <random>

#include "tests/core/jit/ptx/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

struct Kind {
  std::string_view name;
  int bits = 0;
  std::uint32_t (*encode)(double) = nullptr;
  /// Of the values that a test draws.
  int least = -4;
  int most = 4;
};

std::uint32_t as_f32(double value) {
  return std::bit_cast<std::uint32_t>(static_cast<float>(value));
}
std::uint32_t as_integer(double value) { return static_cast<int>(value); }

const Kind f16{"f16", 16, [](double value) -> std::uint32_t { return to_f16(value); }};
const Kind bf16{"bf16", 16, [](double value) -> std::uint32_t { return to_bf16(value); }};
const Kind e4m3{"e4m3", 8, [](double value) -> std::uint32_t { return to_e4m3(value); }};
const Kind e5m2{"e5m2", 8, [](double value) -> std::uint32_t { return to_e5m2(value); }};
const Kind tf32{"tf32", 32, as_f32};
const Kind f32{"f32", 32, as_f32};
const Kind s32{"s32", 32, as_integer};
const Kind s8{"s8", 8, as_integer, -128, 127};
const Kind u8{"u8", 8, as_integer, 0, 255};
const Kind s4{"s4", 4, as_integer, -8, 7};
const Kind b1{"b1", 1, as_integer, 0, 1};

using Matrix = std::vector<std::vector<double>>;

/// A product whose matrices lie as the PTX manual's figures show.
struct Case {
  const Kind* a = &f16;
  const Kind* b = &f16;
  const Kind* d = &f32;
  bool is_wgmma = true;
  int n = 8;
  /// Of a row of A as it is stored.
  int row_bytes = 32;
  bool is_sparse = false;
  int selector = 0;
  bool a_in_registers = false;
  /// 16 for none.
  int swizzle = 16;
  bool is_transposed = false;
  int scale = 1;

  int m() const { return is_wgmma ? 64 : 16; }
  int depth() const { return row_bytes * 8 / a->bits; }
  int k() const { return depth() * (is_sparse ? 2 : 1); }
  std::string name() const {
    return fmt::format("{}{}.sync.aligned.m{}n{}k{}{}.{}.{}.{}{}{}",
                       is_wgmma ? "wgmma.mma_async" : "mma", is_sparse ? ".sp" : "", m(), n, k(),
                       is_wgmma ? "" : ".row.col", d->name, a->name, b->name,
                       is_wgmma ? "" : fmt::format(".{}", d->name), a == &b1 ? ".and.popc" : "");
  }
};

/// What a kernel reads: an image of shared memory, and then 32 registers of each thread.
class Image {
 public:
  static constexpr int shared_bytes = 32768;
  static constexpr int b_start = 16384;
  static constexpr int a_register = 0, b_register = 4, metadata_register = 8, d_register = 9;

  void put(int bit, const Kind& kind, double value) {
    words[bit / 64] |= (kind.encode(value) & (~std::uint64_t{0} >> (64 - kind.bits))) << bit % 64;
  }
  static int register_bit(int thread, int index) {
    return shared_bytes * 8 + (thread * 32 + index) * 32;
  }

  /// Gives the bit of an element of a fragment, whose lanes hold `run` neighbours each.
  static int fragment_bit(int first, int row, int column, int strips, int run, int bits) {
    const int element = (column / (4 * run) * strips + row % 16 / 8) * run + column % run;
    return register_bit(row / 16 * 32 + row % 8 * 4 + column / run % 4, first) + element * bits;
  }

  void put_fragment(int first, const Matrix& matrix, const Kind& kind, int run) {
    for (int row = 0; row < std::ssize(matrix); ++row) {
      for (int column = 0; column < std::ssize(matrix[row]); ++column) {
        put(fragment_bit(first, row, column, matrix.size() == 8 ? 1 : 2, run, kind.bits), kind,
            matrix[row][column]);
      }
    }
  }

  /// Gives the descriptor. The offsets leave gaps, so that no two of them are equal.
  std::uint64_t put_shared(int start, const Matrix& matrix, const Kind& kind, const Case& test) {
    const int span = test.swizzle;
    const bool swaps = test.is_transposed && span != 16;
    const int along_k = swaps || span == 16 ? 8 * span : 0;
    const int along_rows = test.is_transposed ? 40 * span : span == 16 ? 640 : 16 * span;
    for (int row = 0; row < std::ssize(matrix); ++row) {
      for (int k = 0; k < std::ssize(matrix[row]); ++k) {
        const int bit = k * kind.bits;
        const int byte =
            test.is_transposed
                ? row * 2 % span + row * 2 / span * along_rows + k % 8 * span + k / 8 * along_k
                : row % 8 * span + row / 8 * along_rows + bit / 8 % span + bit / 8 / span * along_k;
        const int chunk = (byte / 16) ^ (byte / 128 % (span / 16));
        put((start + chunk * 16 + byte % 16) * 8 + bit % 8, kind, matrix[row][k]);
      }
    }
    const std::uint64_t mode = span == 128 ? 1 : span == 64 ? 2 : span == 32 ? 3 : 0;
    const std::uint64_t leading = swaps ? along_rows : along_k;
    const std::uint64_t stride = swaps ? along_k : along_rows;
    return start / 16 | leading / 16 << 16 | stride / 16 << 32 | mode << 62;
  }

  std::vector<std::uint64_t> words = std::vector<std::uint64_t>((shared_bytes + 128 * 128) / 8);
};

std::string registers(int first, int count) {
  std::vector<std::string> names(count);
  for (std::string& name : names) name = fmt::format("%r{}", first++);
  return fmt::format("{{{}}}", fmt::join(names, ", "));
}

/// Chooses the zeros of A, and gives it whole.
Matrix spread(const Matrix& stored, const Case& test, Image& image, std::mt19937& random) {
  const int bits = test.a->bits;
  const int width = bits == 32 ? 2 : bits == 4 ? 8 : 4;
  const int chunks = test.k() / width;
  Matrix whole(stored.size(), std::vector<double>(test.k()));
  for (int row = 0; row < std::ssize(stored); ++row) {
    for (int chunk = 0; chunk < chunks; ++chunk) {
      constexpr std::array nibbles{0b0100, 0b1110, 0b1000, 0b1001, 0b1100, 0b1101};
      const int nibble = nibbles[random() % (bits == 32 ? 2 : 6)];
      for (int i = 0; i < width / 2; ++i) {
        const int place = bits == 32
                              ? nibble / 8
                              : (nibble >> i * 4 / width * 2 & 3) * width / 4 + i % (width / 4);
        whole[row][chunk * width + place] = stored[row][chunk * width / 2 + i];
      }
      const int half = row % 16 / 8;
      const int lane = test.selector * chunks / 4 + (bits >= 16 ? chunk / 4 : chunk / 8 * 2 + half);
      const int shift = bits >= 16 ? half * 16 + chunk % 4 * 4 : chunk % 8 * 4;
      image.put(
          Image::register_bit(row / 16 * 32 + row % 8 * 4 + lane, Image::metadata_register) + shift,
          s4, nibble);
    }
  }
  return whole;
}

/// Gives the bits of D. B has a row for each of its columns.
Result<std::vector<std::vector<std::uint32_t>>> multiply(const Case& test, Image image,
                                                         const Matrix& a, const Matrix& b,
                                                         const Matrix& c,
                                                         std::string_view target = "sm_90a") {
  const std::string d = registers(Image::d_register, test.n * test.d->bits / 64);
  std::string a_operand = registers(Image::a_register, test.row_bytes / 8);
  std::string b_operand = registers(Image::b_register, test.k() * test.b->bits / 128);
  const bool a_is_shared = test.is_wgmma && !test.a_in_registers;
  image.put_fragment(Image::d_register, c, *test.d, 2);
  image.put_fragment(Image::a_register, a, *test.a, 32 / test.a->bits);
  if (a_is_shared) a_operand = fmt::format("{:#x}", image.put_shared(0, a, *test.a, test));
  if (test.is_wgmma) {
    b_operand = fmt::format("{:#x}", image.put_shared(Image::b_start, b, *test.b, test));
  } else {
    image.put_fragment(Image::b_register, b, *test.b, 32 / test.b->bits);
  }
  std::string code = fmt::format("{} {}, {}, {}", test.name(), d, a_operand, b_operand);
  if (!test.is_wgmma) code += ", " + d;
  if (test.is_sparse) code += fmt::format(", %r{}, {}", Image::metadata_register, test.selector);
  if (test.is_wgmma) {
    code += test.d == &s32 ? ", 1" : fmt::format(", 1, {}, 1", test.scale);
    for (int i = a_is_shared ? 0 : 1; i < 2 && test.a->bits == 16; ++i)
      code += test.is_transposed ? ", 1" : ", 0";
    code = R"(.shared .align 1024 .b8 s[32768]; mul.lo.u32 %a, %t, 8;
              copy: cvt.u64.u32 %B, %a; add.u64 %B, %B, %in; ld.global.u64 %B, [%B]; st.shared.u64 [%a], %B;
              add.u32 %a, %a, 1024; setp.lt.u32 %p, %a, 32768; @%p bra copy; mov.u32 %a, s;
              fence.proxy.async; bar.sync 0; wgmma.fence.sync.aligned;)" +
           code + "; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0";
  }
  std::string loads = ".reg .b32 %r<32>; mad.wide.u32 %A, %t, 128, %in;";
  std::string stores = "; mad.wide.u32 %A, %t, 128, %out;";
  for (int i = 0; i < 32; i += 4) {
    loads +=
        fmt::format("ld.global.v4.b32 {}, [%A+{}];", registers(i, 4), Image::shared_bytes + 4 * i);
    stores += fmt::format("st.global.v4.b32 [%A+{}], {};", 4 * i, registers(i, 4));
  }
  const auto threads = static_cast<std::uint32_t>(test.m() * 2);
  const Outcome outcome = TRY(run({.body = loads + code + stores + "exit;",
                                   .shape = {.block = {threads}},
                                   .in = image.words,
                                   .more_words = std::size_t{31} * threads,
                                   .target = std::string(target)}));
  std::vector result(test.m(), std::vector<std::uint32_t>(test.n));
  for (int row = 0; row < test.m(); ++row) {
    for (int column = 0; column < test.n; ++column) {
      const int bit = Image::fragment_bit(Image::d_register, row, column, 2, 2, test.d->bits) -
                      Image::shared_bytes * 8;
      result[row][column] = outcome.out[bit / 32] >> bit % 32 & (~0U >> (32 - test.d->bits));
    }
  }
  return result;
}

std::vector<Case> layouts() {
  std::vector<Case> all;
  for (const int swizzle : {16, 32, 64, 128}) {
    all.push_back({.n = 24, .swizzle = swizzle});
    all.push_back({.a = &bf16, .b = &bf16, .n = 40, .swizzle = swizzle, .is_transposed = true});
  }
  all.insert(
      all.end(),
      {{.d = &f16,
        .n = 16,
        .a_in_registers = true,
        .swizzle = 64,
        .is_transposed = true,
        .scale = -1},
       {.a = &tf32, .b = &tf32, .n = 16, .swizzle = 32},
       {.a = &e4m3, .b = &e5m2, .n = 16, .a_in_registers = true, .swizzle = 128},
       {.a = &s8, .b = &u8, .d = &s32, .n = 32, .swizzle = 64},
       {.a = &b1, .b = &b1, .d = &s32, .n = 16},
       {.a = &b1, .b = &b1, .d = &s32, .a_in_registers = true},
       {.n = 16, .is_sparse = true, .selector = 1, .swizzle = 64},
       {.n = 16, .is_sparse = true, .a_in_registers = true, .swizzle = 128, .is_transposed = true},
       {.a = &tf32, .b = &tf32, .is_sparse = true, .selector = 1},
       {.a = &e4m3, .b = &e4m3, .d = &f16, .is_sparse = true, .swizzle = 128},
       {.a = &u8, .b = &s8, .d = &s32, .is_sparse = true, .a_in_registers = true},
       {.a = &e5m2, .b = &e4m3, .is_wgmma = false},
       {.a = &e4m3, .b = &e4m3, .d = &f16, .is_wgmma = false, .row_bytes = 16}});
  for (const Kind* kind : {&f16, &tf32, &s8, &s4}) {
    const Kind* d = kind->encode == as_integer ? &s32 : &f32;
    const int selector = d == &f32 ? 3 : 1;
    all.push_back({kind, kind, d, false, 8, 16, true, selector});
    all.push_back({kind, kind, d, false, 8, 32, true, selector / 2});
  }
  return all;
}

/// One dot product, whose terms are `a[i] * b[i]`.
struct Sum {
  const char* name;
  const char* target;
  Case test;
  std::vector<double> a;
  std::vector<double> b;
  double c = 0;
  double expected = 0;
};

const Case by_mma{.is_wgmma = false};
const Case fp8_by_mma{.a = &e5m2, .b = &e5m2, .is_wgmma = false};
const Case fp8_by_wgmma{.a = &e5m2, .b = &e5m2};
const Case into_f16{.d = &f16, .is_wgmma = false};
const std::vector<double> four_tiny(4, 0x1p-13);
const std::vector<double> four_small(4, 0x1p-12);
const std::vector<double> far_apart{0x1p-12, 0, 0, 0, 0, 0, 0, 0, 0x1p-12};
const std::vector<double> four_of_fp8(4, 0x1p-7);

const std::vector<Sum> sums{
    {"an A100 drops the 25th bit", "sm_80", by_mma, four_tiny, four_small, 1, 1},
    {"an H100 keeps it", "sm_90", by_mma, four_tiny, four_small, 1, 1 + 0x1p-23},
    {"and drops the 26th", "sm_90a", {}, std::vector(8, 0x1p-13), std::vector(8, 0x1p-13), 1, 1},
    {"an A100 adds eight at a time", "sm_80", by_mma, far_apart, far_apart, 1, 1},
    {"an H100 adds sixteen", "sm_90", by_mma, far_apart, far_apart, 1, 1 + 0x1p-23},
    {"the sum is truncated", "sm_90", by_mma, {-3 * 0x1p-13}, {0x1p-12}, -1, -1},
    {"a product is not normalized",
     "sm_80",
     by_mma,
     {1.5, 0x1p-12},
     {1.5, 0x1p-12},
     -1.875,
     0.375 + 0x1p-24},
    {"f16 sums round to nearest", "sm_80", into_f16, {3 * 0x1p-6}, {0x1p-6}, 1, 1 + 0x1p-10},
    {"and overflow", "sm_90", into_f16, {256}, {256}, 0, INFINITY},
    {"infinity stays", "sm_90", by_mma, {-INFINITY, 1}, {2, 1}, 1, -INFINITY},
    {"wgmma keeps 13 bits of FP8", "sm_90a", fp8_by_wgmma, four_of_fp8, four_of_fp8, 1, 1},
    {"as does mma on Ada", "sm_89", fp8_by_mma, four_of_fp8, four_of_fp8, 1, 1},
    {"mma on an H100 goes through f16", "sm_90", fp8_by_mma, four_of_fp8, four_of_fp8, 1,
     1 + 0x1p-12},
    {"bf16 products pass the range of f32",
     "sm_90",
     {.a = &bf16, .b = &bf16, .is_wgmma = false},
     {0x1p100, -0x1p100},
     {0x1p100, 0x1p100},
     1,
     0},
};

}  // namespace

Q_DECLARE_METATYPE(Case)
Q_DECLARE_METATYPE(Sum)

class TensorCoresTest : public QObject {
  Q_OBJECT

 private slots:
  void multiplies_data() {
    QTest::addColumn<Case>("test");
    for (const Case& test : layouts()) {
      QTest::addRow("%s, swizzle %d", test.name().c_str(), test.swizzle) << test;
    }
  }

  void multiplies() {
    QFETCH(Case, test);
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same numbers each run.
    const auto draw = [&](int rows, int columns, const Kind& kind) {
      Matrix matrix(rows, std::vector<double>(columns));
      for (auto& row : matrix) {
        for (double& value : row)
          value = std::uniform_int_distribution(kind.least, kind.most)(random);
      }
      return matrix;
    };
    Image image;
    const Matrix stored = draw(test.m(), test.depth(), *test.a);
    const Matrix a = test.is_sparse ? spread(stored, test, image, random) : stored;
    const Matrix b = draw(test.n, test.k(), *test.b);
    const Matrix c = draw(test.m(), test.n, *test.d);
    const auto d = multiply(test, image, stored, b, c);
    VERIFY_OK(d);
    for (int row = 0; row < test.m(); ++row) {
      for (int column = 0; column < test.n; ++column) {
        const double dot = std::inner_product(a[row].begin(), a[row].end(), b[column].begin(), 0.0);
        QCOMPARE((*d)[row][column], test.d->encode(c[row][column] + test.scale * dot));
      }
    }
  }

  void rounds_data() {
    QTest::addColumn<Sum>("sum");
    for (const Sum& sum : sums) QTest::newRow(sum.name) << sum;
  }

  void rounds() {
    QFETCH(Sum, sum);
    const Case& test = sum.test;
    sum.a.resize(test.k());
    sum.b.resize(test.k());
    const auto d = multiply(test, {}, Matrix(test.m(), sum.a), Matrix(test.n, sum.b),
                            Matrix(test.m(), std::vector(test.n, sum.c)), sum.target);
    VERIFY_OK(d);
    QCOMPARE(d->back().back(), test.d->encode(sum.expected));
  }
};

QTEST_GUILESS_MAIN(TensorCoresTest)
#include "tensor_cores_test.moc"
