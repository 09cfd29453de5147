#include "core/jit/mil/print_formula.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace wattlab::jit {

using namespace mil::ir;

namespace {

struct Spelling {
  Fn fn;
  std::string_view real;
  std::string_view integer;
};

constexpr Spelling spellings[] = {
    {Fn::add, "arith.addf", "arith.addi"},
    {Fn::subtract, "arith.subf", "arith.subi"},
    {Fn::multiply, "arith.mulf", "arith.muli"},
    {Fn::divide, "arith.divf", "arith.divui"},
    {Fn::min, "arith.minimumf", "arith.minsi"},
    {Fn::max, "arith.maximumf", "arith.maxsi"},
    {Fn::bit_and, "", "arith.andi"},
    {Fn::bit_or, "", "arith.ori"},
    {Fn::bit_xor, "", "arith.xori"},
    {Fn::less, "arith.cmpf olt,", "arith.cmpi slt,"},
    {Fn::less_equal, "arith.cmpf ole,", "arith.cmpi sle,"},
    {Fn::equal, "arith.cmpf oeq,", "arith.cmpi eq,"},
    {Fn::select, "arith.select", "arith.select"},
    {Fn::pow, "math.powf"},
    {Fn::fmod, "arith.remf"},
    {Fn::abs, "math.absf"},
    {Fn::acos, "math.acos"},
    {Fn::asin, "math.asin"},
    {Fn::atan, "math.atan"},
    {Fn::atanh, "math.atanh"},
    {Fn::ceil, "math.ceil"},
    {Fn::cos, "math.cos"},
    {Fn::cosh, "math.cosh"},
    {Fn::erf, "math.erf"},
    {Fn::exp, "math.exp"},
    {Fn::exp2, "math.exp2"},
    {Fn::floor, "math.floor"},
    {Fn::log, "math.log"},
    {Fn::log1p, "math.log1p"},
    {Fn::round_even, "math.roundeven"},
    {Fn::sin, "math.sin"},
    {Fn::sinh, "math.sinh"},
    {Fn::sqrt, "math.sqrt"},
    {Fn::tan, "math.tan"},
    {Fn::tanh, "math.tanh"},
};

std::string_view spelled(Fn fn, Domain domain) {
  const Spelling& spelling = *std::ranges::find(spellings, fn, &Spelling::fn);
  return domain == Domain::real ? spelling.real : spelling.integer;
}

std::string_view type_of(Domain domain) {
  return domain == Domain::real ? "f32" : domain == Domain::integer ? "index" : "i1";
}

std::string literal_text(const Formula& formula) {
  const float real = formula.value.real;
  if (formula.domain != Domain::real) return std::to_string(formula.value.integer);
  return std::isfinite(real) ? fmt::format("{:.8e}", real)
                             : fmt::format("0x{:08X}", std::bit_cast<std::uint32_t>(real));
}

}  // namespace

void MlirText::add(std::string_view line) {
  if (line.starts_with('}')) --depth_;
  text_.append(2 * (depth_ - (line.starts_with('^') ? 1 : 0)), ' ').append(line) += '\n';
  if (line.ends_with('{')) ++depth_;
}

ElementType mlir_element(ElementType type) {
  using enum ElementType;
  if (is_float(type)) return type;
  return size_of(type) == 1 ? i8 : size_of(type) == 2 ? i16 : size_of(type) == 4 ? i32 : i64;
}

std::string mlir_type(ElementType type, const Shape& shape, std::string_view container) {
  std::string text = fmt::format("{}<", container);
  for (const std::int64_t extent : squeezed(shape)) text += fmt::format("{}x", extent);
  return text.append(to_string(mlir_element(type))) + ">";
}

std::string FormulaPrinter::print(const Scalar& formula) {
  if (const auto found = printed_.find(formula.get()); found != printed_.end()) {
    return found->second.second;
  }
  std::string name = print_new(*formula.get());
  printed_.emplace(formula.get(), std::pair(formula, name));
  return name;
}

std::string FormulaPrinter::print_index(const Index& index) {
  std::string text;
  for (const Scalar& place : index) text += (text.empty() ? "" : ", ") + print(place);
  return text;
}

std::string FormulaPrinter::print_new(const Formula& formula) {
  const Index& operands = formula.operands;
  const bool real = formula.domain == Domain::real;
  if (formula.fn == Fn::counter) return counter_(formula.value.integer);
  if (formula.fn == Fn::load) return print_load(formula);
  if (formula.fn == Fn::literal && real && out_.numbers && formula.value.real != 0) {
    out_.numbers->push_back(literal_text(formula));
    return fmt::format("%number{}", out_.numbers->size() - 1);
  }
  if (formula.fn == Fn::literal) {
    return out_.value("arith.constant {} : {}", literal_text(formula), type_of(formula.domain));
  }
  if (formula.fn == Fn::round_half) {
    return out_.value("arith.extf {} : f16 to f32", print_stored(operands[0], ElementType::f16));
  }
  if (formula.fn == Fn::convert) {
    const std::string x = print(operands[0]);
    if (!real) {
      return out_.value("arith.index_cast {} : i64 to index",
                        out_.value("arith.fptosi {} : f32 to i64", x));
    }
    // Vector units convert 32-bit integers, and few convert wider ones.
    const Range range = operands[0]->range;
    const int bits = range.low >= INT32_MIN && range.high <= INT32_MAX ? 32 : 64;
    return out_.value("arith.sitofp {} : i{} to f32",
                      out_.value("arith.index_cast {} : index to i{}", x, bits), bits);
  }
  if (formula.fn == Fn::divide && !real &&
      (operands[0]->range.low < 0 || operands[1]->range.low < 1)) {
    return print_integer_division(operands[0], operands[1]);
  }
  if ((formula.fn == Fn::min || formula.fn == Fn::max) && real && operands[1]->fn == Fn::literal &&
      !std::isnan(operands[1]->value.real)) {
    return print_extreme(formula);
  }
  const Domain domain = operands.back()->domain;
  return out_.value("{} {} : {}", spelled(formula.fn, domain), print_index(operands),
                    type_of(domain));
}

/// Against a bound that is a number, this passes NaN on in one instruction.
std::string FormulaPrinter::print_extreme(const Formula& formula) {
  const Scalar& x = formula.operands[0];
  const Scalar& bound = formula.operands[1];
  return print(select(formula.fn == Fn::max ? x < bound : x > bound, bound, x));
}

/// Divisors of 0 and −1 are kept from the instruction, which can trap on them.
std::string FormulaPrinter::print_integer_division(const Scalar& a, const Scalar& b) {
  const bool safe = b->range.low >= 1;
  const Scalar negates = equal(b, -1);
  const Index operands =
      safe ? Index{a, b} : Index{select(negates, -a, a), select(negates | equal(b, 0), 1, b)};
  return out_.value("arith.floordivsi {} : index", print_index(operands));
}

std::string FormulaPrinter::print_load(const Formula& load) {
  const Node& source = *load.source;
  const auto provided = elements_.find(&load);
  std::string element =
      provided != elements_.end()
          ? provided->second
          : out_.value("tensor.extract {}[{}] : {}", tensors_.at(&source),
                       print_index(squeezed(load.operands, source.shape)), mlir_type(source));
  if (source.stored == ElementType::f32) return element;
  if (source.stored == ElementType::f16) return out_.value("arith.extf {} : f16 to f32", element);
  if (source.stored == ElementType::boolean) {
    return out_.value("arith.cmpi ne, {}, {} : i8", element, out_.value("arith.constant 0 : i8"));
  }
  return out_.value("arith.index_cast{} {} : {} to index",
                    kind_of(source.stored) == ElementKind::unsigned_integer ? "ui" : "", element,
                    to_string(mlir_element(source.stored)));
}

std::string FormulaPrinter::print_stored(const Scalar& formula, ElementType stored) {
  const bool rounds = stored == ElementType::f16 && formula->fn == Fn::round_half;
  std::string value = print(rounds ? formula->operands[0] : formula);
  if (stored == ElementType::f32) return value;
  if (stored == ElementType::f16) return out_.value("arith.truncf {} : f32 to f16", value);
  if (stored == ElementType::boolean) return out_.value("arith.extui {} : i1 to i8", value);
  return out_.value("arith.index_cast {} : index to {}", value, to_string(mlir_element(stored)));
}

std::string FormulaPrinter::print_reduction(Reduction reduction, const std::string& total,
                                            const std::string& term, ElementType stored) {
  std::string name(spelled(combiner_of(reduction), domain_of(stored)));
  if (kind_of(stored) == ElementKind::unsigned_integer && name.ends_with("si")) {
    name.replace(name.size() - 2, 2, "ui");
  }
  // MIL leaves the order of a sum open, and a free order lets it be vectorized.
  const bool any_order = is_float(stored) && reduction == Reduction::sum;
  return out_.value("{} {}, {}{} : {}", name, total, term, any_order ? " fastmath<reassoc>" : "",
                    to_string(mlir_element(stored)));
}

}  // namespace wattlab::jit
