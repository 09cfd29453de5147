#include "core/experiment/expression.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "core/base/text.h"

namespace wattlab::lab {
namespace {

constexpr int max_nesting = 100;

/// Wide enough for both i64 and u64.
__extension__ using Integer = __int128;
using Value = std::variant<Integer, double>;

double real(Value value) {
  return std::visit([](auto n) { return static_cast<double>(n); }, value);
}

Result<Value> checked(Integer n) {
  if (n < INT64_MIN || n > Integer{UINT64_MAX}) return fail("the value needs more than 64 bits");
  return n;
}

Result<Value> whole(double n) {
  if (!(std::abs(n) < 0x1p64)) return fail("{} is not a 64-bit integer", n);
  return checked(static_cast<Integer>(n));
}

template <typename T>
std::optional<bool> relate(std::string_view op, T a, T b) {
  if (op == "||" || op == "or") return a != 0 || b != 0;
  if (op == "&&" || op == "and") return a != 0 && b != 0;
  if (op == "==") return a == b;
  if (op == "!=") return a != b;
  if (op == "<=") return a <= b;
  if (op == ">=") return a >= b;
  if (op == "<") return a < b;
  if (op == ">") return a > b;
  return std::nullopt;
}

Result<Value> apply_real(std::string_view op, double a, double b) {
  if (const auto truth = relate(op, a, b)) return Integer{*truth};
  if (op == "+") return a + b;
  if (op == "-") return a - b;
  if (op == "*") return a * b;
  if (op == "**") return std::pow(a, b);
  if (op == "<<" || op == ">>") return fail("{} needs integers", op);
  if (b == 0) return fail("division by zero");
  if (op == "//") return whole(std::floor(a / b));
  return op == "/" ? a / b : std::fmod(a, b);
}

Result<Value> apply_integer(std::string_view op, Integer a, Integer b, Division division) {
  if (const auto truth = relate(op, a, b)) return Integer{*truth};
  if (op == "+") return checked(a + b);
  if (op == "-") return checked(a - b);
  if (op == "*") return checked(__builtin_mul_overflow(a, b, &a) ? Integer{1} << 100 : a);
  if (op == "<<" || op == ">>") {
    if (b < 0 || b > 63) return fail("a shift must be by 0 to 63 bits");
    return checked(op == "<<" ? a * (Integer{1} << b) : a >> b);
  }
  if (op == "**" && b >= 0 && b <= 64) {
    Value power = Integer{1};
    for (; b > 0; --b) power = TRY(apply_integer("*", std::get<Integer>(power), a, division));
    return power;
  }
  if (op == "%" && b != 0) return a % b;
  if (op == "//" && b != 0) return a / b - Integer{a % b != 0 && (a < 0) != (b < 0)};
  if (op == "/" && b != 0 && (division == Division::truncating || a % b == 0)) return a / b;
  return apply_real(op, real(a), real(b));
}

Result<Value> apply(std::string_view op, Value a, Value b, Division division) {
  if (a.index() == 0 && b.index() == 0) {
    return apply_integer(op, std::get<Integer>(a), std::get<Integer>(b), division);
  }
  return apply_real(op, real(a), real(b));
}

using Arguments = std::span<const Value>;

struct Function {
  std::string_view name;
  std::size_t arity;
  Result<Value> (*call)(Arguments);
};

constexpr std::array<Function, 9> functions{{
    {"ceil", 1, [](Arguments v) { return whole(std::ceil(real(v[0]))); }},
    {"floor", 1, [](Arguments v) { return whole(std::floor(real(v[0]))); }},
    {"round", 1, [](Arguments v) { return whole(std::round(real(v[0]))); }},
    {"sqrt", 1, [](Arguments v) -> Result<Value> { return std::sqrt(real(v[0])); }},
    {"log2", 1, [](Arguments v) -> Result<Value> { return std::log2(real(v[0])); }},
    {"min", 2, [](Arguments v) -> Result<Value> { return v[real(v[1]) < real(v[0])]; }},
    {"max", 2, [](Arguments v) -> Result<Value> { return v[real(v[1]) > real(v[0])]; }},
    {"pow", 2, [](Arguments v) { return apply("**", v[0], v[1], Division::exact); }},
    {"ceil_div", 2, [](Arguments v) { return whole(std::ceil(real(v[0]) / real(v[1]))); }},
}};

struct Operator {
  std::string_view spelling;
  int precedence;
};

constexpr int power_precedence = 7;
// A spelling comes before any that is its prefix.
constexpr std::array<Operator, 19> operators{{
    {"||", 1}, {"or", 1}, {"&&", 2}, {"and", 2}, {"<<", 4},
    {">>", 4}, {"==", 3}, {"!=", 3}, {"<=", 3},  {">=", 3},
    {"<", 3},  {">", 3},  {"+", 5},  {"-", 5},   {"**", power_precedence},
    {"//", 6}, {"*", 6},  {"/", 6},  {"%", 6},
}};

bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

class Evaluator {
 public:
  Evaluator(std::string_view text, const Params& params) : rest_(text), params_(params) {}

  Result<Value> all(Division division) {
    const Value value = TRY(binary(1, division));
    if (!trim(rest_).empty()) return fail("unexpected '{:.20}'", trim(rest_));
    return value;
  }

 private:
  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  Result<Value> binary(int lowest, Division division) {
    if (++depth_ > max_nesting) return fail("it nests deeper than the limit of {}", max_nesting);
    Value left = TRY(operand(division));
    while (true) {
      rest_ = trim(rest_);
      const auto* op = std::ranges::find_if(
          operators, [&](const Operator& o) { return rest_.starts_with(o.spelling); });
      if (op == operators.end() || op->precedence < lowest) break;
      take(op->spelling);
      const Value right = TRY(binary(std::min(op->precedence + 1, power_precedence), division));
      left = TRY(apply(op->spelling, left, right, division));
    }
    --depth_;
    return left;
  }

  Result<Value> operand(Division division) {
    if (take("+")) return binary(power_precedence, division);
    if (take("-"))
      return apply("*", Integer{-1}, TRY(binary(power_precedence, division)), division);
    if (take("!")) return Integer{real(TRY(binary(power_precedence, division))) == 0};
    if (take("(")) {
      const Value inner = TRY(binary(1, division));
      if (!take(")")) return fail("a ) is missing");
      return inner;
    }
    const std::string_view token = word();
    if (token.empty()) return fail("a number or a name is missing");
    if (std::isdigit(static_cast<unsigned char>(token[0])) != 0 || token[0] == '.') {
      return literal(token);
    }
    return take("(") ? call(token, division) : named(token);
  }

  std::string_view word() {
    std::size_t end = 0;
    const auto exponent_sign = [&] {
      const bool decimal = !rest_.starts_with("0x") && rest_.find_first_of("0123456789.") == 0;
      return decimal && end > 0 && (rest_[end] == '-' || rest_[end] == '+') &&
             (rest_[end - 1] == 'e' || rest_[end - 1] == 'E');
    };
    while (end < rest_.size() && (is_word(rest_[end]) || rest_[end] == '.' || exponent_sign()))
      ++end;
    const std::string_view token = rest_.substr(0, end);
    rest_.remove_prefix(end);
    return token;
  }

  static Result<Value> literal(std::string_view token) {
    const auto integer = token.starts_with("0x") ? parse_integer<std::uint64_t>(token.substr(2), 16)
                                                 : parse_integer<std::uint64_t>(token);
    if (integer) return Integer{*integer};
    if (const auto number = parse_double(token)) return *number;
    return fail("{:.60} is not a number", token);
  }

  Result<Value> named(std::string_view name) const {
    if (name.starts_with("params.")) name.remove_prefix(std::string_view("params.").size());
    const auto param = params_.find(name);
    if (param == params_.end()) {
      if (name == "true" || name == "false") return Integer{name == "true"};
      if (const auto special = parse_double(name)) return *special;  // inf and nan
      std::vector<std::string_view> names;
      for (const auto& [known, value] : params_) names.emplace_back(known);
      return fail("{:.60} is not one of the [params]{}", name, did_you_mean(name, names));
    }
    if (const auto* integer = std::get_if<std::int64_t>(&param->second)) return Integer{*integer};
    if (const auto* number = std::get_if<double>(&param->second)) return *number;
    if (const auto* truth = std::get_if<bool>(&param->second)) return Integer{*truth};
    return fail("{} is the text '{}', not a number", name, std::get<std::string>(param->second));
  }

  /// Whoever has the arguments gives their sums as parameters.
  Result<Value> sum() {
    const std::size_t end = rest_.find(')');
    if (end == std::string_view::npos) return fail("a ) is missing");
    const std::string name = fmt::format("sum({})", trim(rest_.substr(0, end)));
    rest_.remove_prefix(end + 1);
    if (params_.contains(name)) return named(name);
    return fail("sum takes the name of an argument, and only in expect");
  }

  Result<Value> call(std::string_view name, Division division) {
    if (name == "sum") return sum();
    const auto* function = std::ranges::find(functions, name, &Function::name);
    if (function == functions.end()) {
      std::vector<std::string_view> names;
      std::ranges::transform(functions, std::back_inserter(names), &Function::name);
      return fail("{:.60} is not a function; there are {}", name, fmt::join(names, ", "));
    }
    std::vector<Value> arguments;
    do {
      arguments.push_back(TRY(binary(1, function->arity == 1 ? Division::exact : division)));
    } while (take(","));
    if (!take(")")) return fail("a ) is missing");
    if (arguments.size() != function->arity) {
      return fail("{} takes {}", name, counted(function->arity, "argument"));
    }
    return function->call(arguments);
  }

  std::string_view rest_;
  const Params& params_;
  int depth_ = 0;
};

}  // namespace

Result<Number> evaluate(const Expression& expression, const Params& params, Division division) {
  const Result<Value> value = Evaluator(expression.text, params).all(division);
  if (!value) {
    return fail(expression.location, "in '{:.60}': {}", expression.text, value.error().message());
  }
  const Integer* integer = std::get_if<Integer>(&*value);
  if (integer == nullptr) return real(*value);
  if (*integer > INT64_MAX) return static_cast<std::uint64_t>(*integer);
  return static_cast<std::int64_t>(*integer);
}

Result<std::int64_t> evaluate_integer(const Expression& expression, const Params& params) {
  const Number number = TRY(evaluate(expression, params, Division::truncating));
  if (!fits(number, ElementType::i64)) {
    return fail(expression.location, "'{}' is {}, but a whole number is needed here",
                expression.text, wattlab::to_string(number));
  }
  return std::visit([](auto n) { return static_cast<std::int64_t>(n); }, number);
}

ParamValue parse_param(std::string_view text) {
  text = trim(text);
  if (text == "true" || text == "false") return text == "true";
  const auto integer = text.starts_with("0x") ? parse_integer<std::int64_t>(text.substr(2), 16)
                                              : parse_integer<std::int64_t>(text);
  if (integer) return *integer;
  if (const auto number = parse_double(text)) return *number;
  return std::string(text);
}

}  // namespace wattlab::lab
