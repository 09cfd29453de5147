#include "core/language/cuda_cpp/declarations.h"

#include <algorithm>
#include <deque>

namespace wattlab::lab {
namespace {

bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

std::string declared_name(CppTokens parameter) {
  std::vector<std::string_view> words;
  int angles = 0;
  for (std::size_t i = 0; i < parameter.size(); ++i) {
    const CppToken& token = parameter[i];
    if (token.is("<") || token.is(">")) angles += token.is("<") ? 1 : -1;
    if (angles > 0) continue;
    if (token.is("=") || token.is(")")) break;
    // The name of a pointer to an array or a function is inside a bracket.
    const bool holds_name = token.is("(") && i + 1 < parameter.size() && parameter[i + 1].is("*");
    if ((token.is("(") && !holds_name) || token.is("[")) i = closing(parameter, i);
    if (token.is(":") && !words.empty() && parameter[i - 1].text != ":") words.pop_back();
    if (token.is_word() && !token.text.starts_with("__restrict") &&
        !is_among(token.text, {"const", "volatile", "struct", "enum", "typename",
                               "__grid_constant__", "__attribute__"})) {
      words.push_back(token.text);
    }
  }
  const bool is_named =
      words.size() > 1 && !is_among(words.back(), {"int", "long", "short", "char", "double"});
  return is_named ? std::string(words.back()) : "";
}

}  // namespace

/// Replaces macros much as the preprocessor does, with a limit on the work.
class Declarations::Expansion {
 public:
  explicit Expansion(const std::map<std::string_view, Macro>& macros) : macros_(macros) {}

  std::vector<CppToken> expand(CppTokens tokens) {
    std::vector<CppToken> out;
    for (std::size_t i = 0; i < tokens.size() && ++steps_ < max_steps; ++i) {
      const auto found = macros_.find(tokens[i].text);
      const bool is_called = i + 1 < tokens.size() && tokens[i + 1].is("(");
      if (found == macros_.end() || (found->second.parameters && !is_called) ||
          active_.size() > max_depth || std::ranges::count(active_, found->first) > 0) {
        out.push_back(tokens[i]);
        continue;
      }
      CppTokens arguments;
      if (found->second.parameters) {
        const std::size_t close = closing(tokens, i + 1);
        arguments = tokens.subspan(i + 2, close - i - 2);
        i = close;
      }
      active_.push_back(found->first);
      std::ranges::copy(expand(substitute(found->second, arguments)), std::back_inserter(out));
      active_.pop_back();
    }
    return out;
  }

 private:
  static constexpr std::size_t max_steps = 100'000;
  static constexpr std::size_t max_depth = 32;

  static CppTokens argument_for(const CppToken& token, const Macro& macro, CppTokens all) {
    if (!macro.parameters) return {&token, 1};
    const std::vector<CppTokens> arguments = split_list(all, false);
    const auto index = static_cast<std::size_t>(std::ranges::find(*macro.parameters, token.text) -
                                                macro.parameters->begin());
    const bool is_rest = token.is("__VA_ARGS__");
    if (index == macro.parameters->size() && !is_rest) return {&token, 1};
    if (index >= arguments.size()) return {};
    return is_rest ? all.subspan(arguments[index].data() - all.data()) : arguments[index];
  }

  std::vector<CppToken> substitute(const Macro& macro, CppTokens arguments) {
    std::vector<CppToken> out;
    int hashes = 0;
    for (const CppToken& token : macro.body) {
      if (token.is("#")) {
        ++hashes;
        continue;
      }
      CppTokens more = argument_for(token, macro, arguments);
      steps_ += more.size();
      if (steps_ > max_steps) break;
      if (std::exchange(hashes, 0) == 2 && !out.empty() && !more.empty()) {
        out.back().text =
            pasted_.emplace_back(std::string(out.back().text).append(more.front().text));
        steps_ += out.back().text.size();
        more = more.subspan(1);
      }
      out.insert(out.end(), more.begin(), more.end());
    }
    return out;
  }

  const std::map<std::string_view, Macro>& macros_;
  std::vector<std::string_view> active_;
  std::deque<std::string> pasted_;
  std::size_t steps_ = 0;
};

Declarations::Declarations(std::span<const Source> files) {
  for (const Source& file : files) {
    std::vector<CppToken>& code = code_[file.path];
    for (const CppToken& token : tokenize_cpp(file.text)) {
      if (token.kind == CppToken::Kind::directive) {
        define(token);
      } else {
        code.push_back(token);
      }
    }
  }
}

void Declarations::define(const CppToken& directive) {
  const std::vector<CppToken> words = words_of(directive);
  if (words.size() < 2 || !words[0].is("define")) return;
  Macro macro;
  std::size_t body = 2;
  if (words.size() > 2 && words[2].is("(") &&
      words[2].text.data() == std::to_address(words[1].text.end())) {
    macro.parameters.emplace();
    for (; body < words.size() && !words[body - 1].is(")"); ++body) {
      if (words[body].is_word()) macro.parameters->push_back(words[body].text);
    }
  }
  macro.body.assign(words.begin() + static_cast<std::ptrdiff_t>(body), words.end());
  macros_.emplace(words[1].text, std::move(macro));
}

std::vector<std::string> Declarations::parameter_names(std::string_view name,
                                                       const Location& place) const {
  constexpr std::size_t longest_declaration = 2000;
  const auto file = code_.find(place.file);
  if (file == code_.end()) return {};
  const CppTokens rest(
      std::ranges::lower_bound(file->second, place.position.line, {}, &CppToken::line),
      file->second.end());
  Expansion expansion(macros_);
  const std::vector<CppToken> tokens =
      expansion.expand(rest.first(std::min(rest.size(), longest_declaration)));
  for (std::size_t i = 0; i + 1 < tokens.size(); ++i) {
    if (!tokens[i].is(name)) continue;
    // A specialization has its template's arguments first.
    std::size_t open = i + 1;
    while (tokens[i + 1].is("<") && open + 1 < tokens.size() && !tokens[open].is("(")) ++open;
    if (!tokens[open].is("(")) continue;
    std::vector<std::string> names;
    const CppTokens list = CppTokens(tokens).subspan(open + 1, closing(tokens, open) - open - 1);
    std::ranges::transform(split_list(list, true), std::back_inserter(names), declared_name);
    return names;
  }
  return {};
}

}  // namespace wattlab::lab
