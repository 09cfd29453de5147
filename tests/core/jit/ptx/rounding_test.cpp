// Conversions and half-precision arithmetic on many values, against LLVM's software floats.

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APSInt.h>

#include <bit>
#include <cmath>
#include <functional>
#include <random>

#include "core/ptx/types.h"
#include "tests/core/jit/ptx/harness.h"
#include "tests/support/support.h"

using namespace wattlab;
using namespace wattlab::testing;
using llvm::APFloat;
using ptx::Type;

namespace {

constexpr std::uint32_t samples = 4096;
const std::array<std::pair<const char*, llvm::RoundingMode>, 4> modes{
    {{"rn", llvm::RoundingMode::NearestTiesToEven},
     {"rz", llvm::RoundingMode::TowardZero},
     {"rm", llvm::RoundingMode::TowardNegative},
     {"rp", llvm::RoundingMode::TowardPositive}}};

const llvm::fltSemantics& format_of(Type type) {
  return type == Type::f16    ? APFloat::IEEEhalf()
         : type == Type::bf16 ? APFloat::BFloat()
         : type == Type::f32  ? APFloat::IEEEsingle()
                              : APFloat::IEEEdouble();
}

llvm::APInt bits_of(std::uint64_t value, Type type) {
  return llvm::APInt(64, value).trunc(ptx::bit_width(type));
}
APFloat real_of(std::uint64_t value, Type type) { return {format_of(type), bits_of(value, type)}; }

/// Long runs of equal bits make ties and near ties; half of the floats are in a half's range.
std::uint64_t draw(std::mt19937_64& random, Type type) {
  std::uint64_t value = random();
  const std::uint64_t run =
      (~std::uint64_t{0} >> random() % 64) & (~std::uint64_t{0} << random() % 8);
  value = random() % 2 == 0 ? value & ~run : value | run;
  if (!ptx::is_float(type)) return value >> (random() % 2 == 0 ? 0 : random() % 64);
  APFloat real = real_of(value, type);
  if (real.isNaN()) return 0;
  if (real.isFiniteNonZero() && random() % 2 == 0) {
    real = scalbn(real, static_cast<int>(random() % 96) - 28 - ilogb(real), modes[0].second);
  }
  return real.bitcastToAPInt().getZExtValue();
}

std::uint64_t convert(std::uint64_t value, Type from, Type to, llvm::RoundingMode mode) {
  bool ignored = false;
  if (!ptx::is_float(to)) {
    llvm::APSInt whole(ptx::bit_width(to), !ptx::is_signed(to));
    real_of(value, from).convertToInteger(whole, mode, &ignored);
    return whole.getZExtValue();
  }
  APFloat real(format_of(to));
  if (ptx::is_float(from)) {
    real = real_of(value, from);
    real.convert(format_of(to), mode, &ignored);
  } else {
    real.convertFromAPInt(bits_of(value, from), ptx::is_signed(from), mode);
  }
  return real.bitcastToAPInt().getZExtValue();
}

std::string register_of(char name, Type type) {
  const int bits = ptx::bit_width(type);
  return bits == 64   ? fmt::format("%{}", static_cast<char>(name - 'a' + 'A'))
         : bits == 32 ? fmt::format("%{}", name)
                      : fmt::format("%h{}", name);
}

/// An instruction, less its operands, and what it should give for three inputs.
struct Check {
  std::string mnemonic;
  std::function<std::uint64_t(const std::uint64_t*)> expected;
};

/// `redraw` may replace the three inputs of a sample.
void verify(const std::vector<Check>& checks, Type from, Type to, int inputs,
            const std::function<void(std::mt19937_64&, std::uint64_t*)>& redraw = {}) {
  std::mt19937_64 random(checks.size());
  Trial trial{.shape = {{samples / 128}, {128}},
              .in = std::vector<std::uint64_t>(std::size_t{3} * samples),
              .more_words = 2 * checks.size() * samples};
  for (std::uint64_t& value : trial.in) value = draw(random, from);
  for (std::size_t i = 0; redraw && i < trial.in.size(); i += 3) redraw(random, &trial.in[i]);
  std::string operands = register_of('d', to);
  trial.body = "mad.wide.u32 %in, %i, 24, %in; mad.wide.u32 %out, %i, 8, %out;";
  for (int i = 0; i < inputs; ++i) {
    const std::string name = register_of(static_cast<char>('a' + i), from);
    trial.body += fmt::format("ld.b{} {}, [%in+{}];", ptx::bit_width(from), name, 8 * i);
    operands += ", " + name;
  }
  for (std::size_t i = 0; i < checks.size(); ++i) {
    trial.body += fmt::format("{} {}; st.b{} [%out+{}], {};", checks[i].mnemonic, operands,
                              ptx::bit_width(to), (2 * i + 1) * samples * 4, register_of('d', to));
  }
  const auto outcome = run(trial);
  VERIFY_OK(outcome);
  for (std::size_t i = 0; i < checks.size() * samples; ++i) {
    const std::uint32_t* words = &outcome->out[samples + 2 * i];
    const std::uint64_t got = words[0] | std::uint64_t{words[1]} << 32;
    const std::uint64_t* given = &trial.in[i % samples * 3];
    const Check& check = checks[i / samples];
    const std::uint64_t want = check.expected(given);
    if (got == want || (ptx::is_float(to) && real_of(got, to).isNaN() && real_of(want, to).isNaN()))
      continue;
    QFAIL(fmt::format("{} of {:#x} {:#x} {:#x} is {:#x}, not {:#x}", check.mnemonic, given[0],
                      given[1], given[2], got, want)
              .c_str());
  }
}

bool is_tiny(const APFloat& real) { return real.isDenormal() || real.isZero(); }

APFloat flushed(const APFloat& real) {
  return is_tiny(real) ? APFloat::getZero(real.getSemantics(), real.isNegative()) : real;
}

/// `operation` with .ftz. A result is tiny before rounding if it is so when rounded toward zero.
std::uint64_t with_flush(std::string_view operation, const std::uint64_t* in, Type from, Type to,
                         llvm::RoundingMode mode) {
  const auto compute = [&](llvm::RoundingMode rounding) {
    const APFloat b = flushed(real_of(in[1], from));
    APFloat real = flushed(real_of(in[0], from));
    bool ignored = false;
    if (operation == "mul") real.multiply(b, rounding);
    if (operation == "div") real.divide(b, rounding);
    if (operation == "fma") real.fusedMultiplyAdd(b, flushed(real_of(in[2], from)), rounding);
    if (operation == "cvt") real.convert(format_of(to), rounding, &ignored);
    if (operation == "rcp") {
      const APFloat divisor = std::exchange(real, APFloat::getOne(format_of(to)));
      real.divide(divisor, rounding);
    }
    return real;
  };
  const APFloat real = compute(mode);
  const bool tiny = is_tiny(compute(llvm::RoundingMode::TowardZero));
  return (tiny ? APFloat::getZero(format_of(to), real.isNegative()) : real)
      .bitcastToAPInt()
      .getZExtValue();
}

/// Inputs whose result is within a few last places of the least normal number of `to`.
void draw_near_least(std::mt19937_64& random, std::string_view operation, Type from, Type to,
                     std::uint64_t* in) {
  const double least = APFloat::getSmallestNormalized(format_of(to)).convertToDouble();
  const auto near = [&](double value) {
    const double sign = random() % 2 == 0 ? 1 : -1;
    const auto bits = std::bit_cast<std::uint64_t>(sign * value);
    return convert(bits, Type::f64, from, modes[0].second) + random() % 5 - 2;
  };
  const double scale = 1 + static_cast<double>(random() % 4) / 3;
  in[0] = near(operation == "rcp" ? 1 / least : operation == "cvt" ? least : least * scale);
  in[1] = near(operation == "div" ? scale : 1 / scale);
  if (operation != "fma") return;
  // The product is too small to show, or cancels most of the addend.
  const int shift = static_cast<int>(random() % (APFloat::semanticsPrecision(format_of(to)) + 3));
  const bool cancels = random() % 2 == 0;
  const double addend = std::ldexp(least, cancels ? shift : 0);
  in[1] = near((cancels ? addend / least - 1 : std::ldexp(1, -shift)) / scale + least);
  in[2] = near(addend);
}

using Function = double (*)(double);

}  // namespace

Q_DECLARE_METATYPE(Function)

class RoundingTest : public QObject {
  Q_OBJECT

 private slots:
  void converts_data() {
    QTest::addColumn<QString>("types");
    for (const char* pair :
         {"f16.f32", "bf16.f32", "f32.f64", "f16.f64", "bf16.f64", "f32.s32", "f32.u32", "f32.s64",
          "f32.u64", "f64.s64", "f64.u64", "f16.u16", "f16.s32", "bf16.s64", "s16.f16", "u32.f32",
          "s64.f32", "s32.f64", "u64.f64"}) {
      QTest::newRow(pair) << pair;
    }
  }

  void converts() {
    QFETCH(QString, types);
    const Type to = ptx::parse_type(types.section('.', 0, 0).toStdString()).value();
    const Type from = ptx::parse_type(types.section('.', 1).toStdString()).value();
    std::vector<Check> checks;
    checks.reserve(modes.size());
    for (const auto& mode : modes) {
      checks.push_back(
          {fmt::format("cvt.{}{}.{}", mode.first, ptx::is_float(to) ? "" : "i",
                       types.toStdString()),
           [=](const std::uint64_t* in) { return convert(in[0], from, to, mode.second); }});
    }
    verify(checks, from, to, 1);
  }

  void fuses() {
    for (const Type type : {Type::f16, Type::bf16, Type::f32, Type::f64}) {
      std::vector<Check> checks;
      for (const auto& mode : std::span(modes).first(ptx::bit_width(type) == 16 ? 1 : 4)) {
        checks.push_back({fmt::format("fma.{}.{}", mode.first, ptx::to_string(type)),
                          [=](const std::uint64_t* in) {
                            APFloat real = real_of(in[0], type);
                            real.fusedMultiplyAdd(real_of(in[1], type), real_of(in[2], type),
                                                  mode.second);
                            return real.bitcastToAPInt().getZExtValue();
                          }});
      }
      verify(checks, type, type, 3);
    }
  }

  void flushes_what_is_tiny_before_rounding_data() {
    QTest::addColumn<QString>("form");
    for (const char* form : {"mul.f16", "fma.f16", "mul.f32", "fma.f32", "div.f32", "rcp.f32",
                             "rcp.f64", "cvt.f32.f64"}) {
      QTest::newRow(form) << form;
    }
  }

  void flushes_what_is_tiny_before_rounding() {
    QFETCH(QString, form);
    const std::string operation = form.section('.', 0, 0).toStdString();
    const Type to = ptx::parse_type(form.section('.', 1, 1).toStdString()).value();
    const Type from = ptx::parse_type(form.section('.', -1).toStdString()).value();
    std::vector<Check> checks;
    for (const auto& mode : std::span(modes).first(to == Type::f16 ? 1 : 4)) {
      checks.push_back(
          {fmt::format("{}.{}.ftz.{}", operation, mode.first, form.section('.', 1).toStdString()),
           [&](const std::uint64_t* in) {
             return with_flush(operation, in, from, to, mode.second);
           }});
    }
    const int inputs = operation == "fma" ? 3 : operation == "mul" || operation == "div" ? 2 : 1;
    verify(checks, from, to, inputs, [&](std::mt19937_64& random, std::uint64_t* in) {
      if (random() % 4 != 0) draw_near_least(random, operation, from, to, in);
    });
  }

  void approximates_data() {
    QTest::addColumn<Function>("exact");
    QTest::addColumn<double>("from");
    QTest::addColumn<double>("to");
    QTest::addColumn<double>("relative");
    QTest::addColumn<double>("absolute");
    const auto row = [](const char* name, Function exact, std::array<double, 4> numbers) {
      QTest::newRow(name) << exact << numbers[0] << numbers[1] << numbers[2] << numbers[3];
    };
    row("ex2", [](double x) { return std::exp2(x); }, {-160, 127, 0x1p-23, 0x1p-149});
    row("lg2", [](double x) { return std::log2(x); }, {1e-42, 4, 0x1p-22, 0x1p-23});
    row("sin", [](double x) { return std::sin(x); }, {-315, 315, 0, 0x1p-21});
    row("cos", [](double x) { return std::cos(x); }, {-315, 315, 0, 0x1p-21});
    row("tanh", [](double x) { return std::tanh(x); }, {-12, 12, 0x1p-16, 0});
  }

  void approximates() {
    QFETCH(Function, exact);
    QFETCH(double, from);
    QFETCH(double, to);
    QFETCH(double, relative);
    QFETCH(double, absolute);
    Trial trial{
        .body = fmt::format("mad.wide.u32 %A, %i, 8, %in; ld.f32 %a, [%A]; {}.approx.f32 %d, %a;",
                            QTest::currentDataTag()),
        .shape = {{samples / 128}, {128}},
        .in = std::vector<std::uint64_t>(samples)};
    const auto input = [&](std::uint32_t i) {
      return static_cast<float>(from + (to - from) * i / samples);
    };
    for (std::uint32_t i = 0; i < samples; ++i)
      trial.in[i] = std::bit_cast<std::uint32_t>(input(i));
    const auto outcome = run(trial);
    VERIFY_OK(outcome);
    for (std::uint32_t i = 0; i < samples; ++i) {
      const double want = exact(input(i));
      const double got = std::bit_cast<float>(outcome->out[i]);
      QVERIFY2(std::abs(got - want) <= absolute + relative * std::abs(want),
               fmt::format("{} gives {}, not {}", input(i), got, want).c_str());
    }
  }

  void divides_words() {
    verify({{"div.u32",
             [](const std::uint64_t* in) {
               const auto divisor = static_cast<std::uint32_t>(in[1]);
               return divisor == 0 ? ~0U : static_cast<std::uint32_t>(in[0]) / divisor;
             }}},
           Type::u32, Type::u32, 2);
  }
};

QTEST_GUILESS_MAIN(RoundingTest)
#include "rounding_test.moc"
