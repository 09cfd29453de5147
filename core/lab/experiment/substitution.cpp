#include "core/lab/experiment/substitution.h"

#include "core/base/text.h"
#include "core/lab/experiment/expression.h"

namespace wattlab::lab {
namespace {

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

}  // namespace

Result<Substitution> Substitution::apply(Source source, const Params& params) {
  Substitution result;
  if (source.text.find("${") != std::string::npos) {
    std::string out;
    int number = 0;
    for (const std::string_view line : split(source.text, '\n')) {
      if (number++ > 0) out += '\n';
      const std::size_t line_start = out.size();
      const std::size_t comment = line.find("//");
      std::size_t done = 0;
      for (std::size_t open = line.find("${"); open != line.npos;
           open = line.find("${", open + 1)) {
        if (open < done) continue;
        const Location place = source.at({number, static_cast<int>(open) + 1});
        const std::size_t close = line.find('}', open);
        if (close == line.npos && comment < open) break;
        if (close == line.npos) return fail(place, "this ${{ has no closing }}");
        auto value =
            value_of({std::string(line.substr(open + 2, close - open - 2)), place}, params);
        if (!value && comment < open) continue;
        const std::string text = TRY(std::move(value));
        out += line.substr(done, open - done);
        result.replacements_.push_back({{number, static_cast<int>(out.size() - line_start) + 1},
                                        static_cast<int>(close + 1 - open),
                                        static_cast<int>(text.size())});
        out += text;
        done = close + 1;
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
