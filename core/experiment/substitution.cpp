#include "core/experiment/substitution.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/experiment/expression.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t max_placeholder_bytes = 4096;
constexpr std::size_t max_inserted_bytes = std::size_t{64} << 20;

Result<std::string> value_of(const Expression& expression, const Params& params) {
  if (const auto param = params.find(trim(expression.text)); param != params.end()) {
    std::string text = to_string(param->second);
    std::ranges::replace(text, '\n', ' ');  // Lines must keep their numbers.
    return text;
  }
  const Number number = TRY(evaluate(expression, params, Division::truncating));
  const double* real = std::get_if<double>(&number);
  return real != nullptr ? to_string(ParamValue(*real)) : wattlab::to_string(number);
}

struct Placeholder {
  std::size_t length = 0;
  std::string value;
};

/// The `${…}` that `text` starts with.
Result<Placeholder> read_placeholder(std::string_view text, const Location& place,
                                     const Params& params) {
  const std::size_t close = text.substr(0, max_placeholder_bytes).find('}');
  if (close != std::string_view::npos) {
    return Placeholder{close + 1,
                       TRY(value_of({std::string(text.substr(2, close - 2)), place}, params))};
  }
  if (text.size() <= max_placeholder_bytes) return fail(place, "this ${{ has no closing }}");
  return fail(place, "this ${{ has no closing }} within the limit of {}",
              format_bytes(max_placeholder_bytes));
}

}  // namespace

Result<Substitution> Substitution::apply(Source source, const Params& params) {
  Substitution result;
  if (source.text.find("${") != std::string::npos) {
    std::string out;
    std::size_t inserted = 0;
    std::string_view rest = source.text;
    for (int number = 1; !rest.empty(); ++number) {
      const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
      rest.remove_prefix(line.size());
      const std::size_t line_start = out.size();
      const std::size_t comment = line.find("//");
      std::size_t done = 0;
      for (std::size_t open = line.find("${"); open != line.npos;
           open = line.find("${", std::max(open + 1, done))) {
        const Location place = source.at({number, static_cast<int>(open) + 1});
        auto found = read_placeholder(line.substr(open), place, params);
        if (!found && comment < open) continue;
        const auto [length, value] = TRY(std::move(found));
        out += line.substr(done, open - done);
        inserted += value.size();
        if (inserted > max_inserted_bytes) {
          return fail(place, "the parameters add more text than the limit of {}",
                      format_bytes(max_inserted_bytes));
        }
        result.replacements_.push_back({{number, static_cast<int>(out.size() - line_start) + 1},
                                        static_cast<int>(length),
                                        static_cast<int>(value.size())});
        out += value;
        done = open + length;
      }
      out += line.substr(done);
    }
    source.text = std::move(out);
  }
  result.source_ = std::move(source);
  return result;
}

void Substitution::restore_columns(std::span<Diagnostic> diagnostics) const {
  for (Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.location.file != source_.path) continue;
    const Position seen = diagnostic.location.position;
    int& column = diagnostic.location.position.column;
    for (const auto& [position, old_length, new_length] : replacements_) {
      if (position.line != seen.line || position.column > seen.column) continue;
      const int past = seen.column - position.column;
      column += past >= new_length ? old_length - new_length : -past;
    }
  }
}

Result<std::string> substitute(const std::string& text, const Location& location,
                               const Params& params) {
  const auto replaced = Substitution::apply({.text = text}, params);
  if (!replaced) return fail(location, "{}", replaced.error().message());
  return replaced->source().text;
}

}  // namespace wattlab::lab
