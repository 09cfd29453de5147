#include "core/language/cuda_cpp/host_code.h"

#include <algorithm>
#include <set>

#include "core/language/cuda_cpp/compilers.h"
#include "core/language/cuda_cpp/tokens.h"

namespace wattlab::lab {
namespace {

using Declaration = DeviceCode::Declaration;

/// The qualifiers of device code, and the macros that stand for them.
class DeviceWords {
 public:
  void learn_from(const Source& file) {
    for (const CppToken& token : tokenize_cpp(file.text)) {
      if (token.kind != CppToken::Kind::directive) continue;
      const std::vector<CppToken> words = words_of(token);
      if (words.size() > 2 && words[0].is("define") && any_in(CppTokens(words).subspan(2)))
        words_.emplace(words[1].text);
    }
  }

  bool any_in(CppTokens tokens) const {
    return std::ranges::any_of(tokens, [&](const CppToken& token) {
      // Libraries have macros such as C10_HOST_DEVICE.
      return words_.contains(token.text) || token.text.ends_with("_DEVICE");
    });
  }

 private:
  std::set<std::string, std::less<>> words_{"__global__", "__device__", "__constant__",
                                            "__shared__", "__managed__"};
};

/// The tokens outside directives. Where the branches of an `#if` each open a bracket, only the
/// first is kept, so that the brackets still pair up.
std::vector<CppToken> code_of(std::string_view text) {
  struct Condition {
    int depth = 0;
    bool skips = false;
  };
  std::vector<Condition> conditions;
  std::vector<CppToken> code;
  int depth = 0;
  for (const CppToken& token : tokenize_cpp(text)) {
    if (token.kind != CppToken::Kind::directive) {
      if (std::ranges::any_of(conditions, &Condition::skips)) continue;
      if (token.is("{") || token.is("(")) ++depth;
      if (token.is("}") || token.is(")")) --depth;
      code.push_back(token);
      continue;
    }
    const std::vector<CppToken> words = words_of(token);
    const std::string_view name = words.empty() ? "" : words[0].text;
    if (name.starts_with("if")) {
      conditions.push_back({depth, words.size() == 2 && words[1].is("0")});
    } else if (!conditions.empty() && name.starts_with("el")) {
      conditions.back().skips = depth != conditions.back().depth;
    } else if (!conditions.empty() && name == "endif") {
      conditions.pop_back();
    }
  }
  return code;
}

bool has(CppTokens tokens, std::string_view text) {
  return std::ranges::find(tokens, text, &CppToken::text) != tokens.end();
}

bool is_macro_name(std::string_view word) {
  return word.size() > 2 && word.front() != '_' &&
         std::ranges::none_of(word, [](char c) { return c >= 'a' && c <= 'z'; });
}

enum class Kind { scope, type, function, other };

/// What a declaration is, by its tokens before the first brace.
Kind kind_of(CppTokens head) {
  Kind kind = Kind::other;
  int angles = 0;
  for (std::size_t i = 0; i < head.size(); ++i) {
    const CppToken& token = head[i];
    if (token.is("operator")) return Kind::function;
    if (token.is("(")) {
      const std::string_view before = i == 0 ? "" : head[i - 1].text;
      const bool is_attribute =
          before.ends_with("__") || before == "alignas" || before == "__declspec";
      if (angles == 0 && !is_attribute) return Kind::function;
      i = closing(head, i);
    } else if (token.is("<") || token.is(">")) {
      angles = std::max(angles + (token.is("<") ? 1 : -1), 0);
    } else if (angles > 0) {
      continue;
    } else if (token.is("=") || token.is("enum")) {
      return Kind::other;
    } else if (token.is("namespace") || (token.is("extern") && head.size() == 2)) {
      return Kind::scope;
    } else if (token.is("struct") || token.is("class") || token.is("union")) {
      kind = Kind::type;
    }
  }
  return kind;
}

class Outliner {
 public:
  Outliner(std::string_view text, const DeviceWords& device_words)
      : text_(text), device_words_(device_words) {
    read_scope(code_of(text), false, 0);
  }

  std::vector<Declaration> take() { return std::move(found_); }

 private:
  static constexpr int max_depth = 64;

  void read_scope(CppTokens tokens, bool in_class, int depth) {
    while (!tokens.empty() && depth < max_depth) {
      const bool is_access =
          in_class && tokens.size() > 2 && tokens[1].is(":") && !tokens[2].is(":");
      tokens = tokens.subspan(is_access ? 2 : read_declaration(tokens, in_class, depth));
    }
  }

  /// Gives its length.
  std::size_t read_declaration(CppTokens tokens, bool in_class, int depth) {
    std::optional<CppTokens> head;
    std::size_t at = 0;
    for (; at < tokens.size() && !tokens[at].is(";"); ++at) {
      if (tokens[at].is("(") || tokens[at].is("[")) {
        const bool is_macro = at == 1 && is_macro_name(tokens[0].text);
        at = closing(tokens, at);
        if (is_macro && at + 1 < tokens.size() && tokens[at + 1].is_word() &&
            tokens[at + 1].line > tokens[at].line) {
          break;
        }
      } else if (tokens[at].is("{")) {
        if (!head) head = tokens.first(at);
        const Kind kind = kind_of(*head);
        const std::size_t open = std::exchange(at, closing(tokens, at));
        if (kind == Kind::scope || kind == Kind::type)
          read_scope(tokens.subspan(open + 1, at - open - 1), kind == Kind::type, depth + 1);
        if (kind == Kind::scope) return std::min(at + 1, tokens.size());
        // Braces that more follows belong to a constructor's initializers.
        const bool goes_on =
            at + 1 < tokens.size() && (tokens[at + 1].is(",") || tokens[at + 1].is("{"));
        if (kind == Kind::function && !goes_on) break;
      }
    }
    const CppTokens whole = tokens.first(std::min(at + 1, tokens.size()));
    add(whole, head.value_or(whole), in_class);
    return whole.size();
  }

  void add(CppTokens whole, CppTokens head, bool in_class) {
    const bool is_function = kind_of(head) == Kind::function;
    // A class without one of its other members would have another layout.
    if (in_class && (!is_function || has(head, "virtual") || has(head, "override"))) return;
    // Without its specialization, a template would silently do something else.
    const bool is_specialization =
        head.size() > 3 && head[0].is("template") && head[2].is(">") && kind_of(head) == Kind::type;
    Declaration declaration{
        .begin = static_cast<std::size_t>(whole.front().text.data() - text_.data()),
        .end = static_cast<std::size_t>(whole.back().text.data() - text_.data()) +
               whole.back().text.size(),
        .first_line = whole.front().line,
        .last_line = whole.back().line,
        .is_needed = device_words_.any_in(head) || is_specialization};
    declaration.is_host_function = is_function && head.size() < whole.size() && !in_class &&
                                   !declaration.is_needed && !has(head, "constexpr") &&
                                   !has(head, "consteval");
    for (const CppToken& token : head) {
      if (token.is("=")) break;
      if (token.is_word()) declaration.head.emplace_back(token.text);
    }
    found_.push_back(std::move(declaration));
  }

  std::string_view text_;
  const DeviceWords& device_words_;
  std::vector<Declaration> found_;
};

auto find_file(auto& files, const Diagnostic& error) {
  return std::ranges::find(files, full_path(error.location.file),
                           [](const Source& one) { return full_path(one.path); });
}

bool holds(const Declaration& declaration, const Diagnostic& error) {
  const int line = error.location.position.line;
  return declaration.first_line <= line && line <= declaration.last_line;
}

/// Directives stay, since they outlive the declaration that they are in.
void blank(Declaration& declaration, std::string& text) {
  declaration.is_dropped = true;
  const std::string old = text.substr(declaration.begin, declaration.end - declaration.begin);
  const std::span<char> place(&text[declaration.begin], old.size());
  std::ranges::replace_if(place, [](char c) { return c != '\n'; }, ' ');
  for (const CppToken& token : tokenize_cpp(old)) {
    if (token.kind == CppToken::Kind::directive)
      std::ranges::copy(token.text, place.begin() + (token.text.data() - old.data()));
  }
}

}  // namespace

DeviceCode::DeviceCode(std::vector<Source> files) : files_(std::move(files)) {
  DeviceWords words;
  // The second round is for a macro that names one in a later file.
  for (int round = 0; round < 2; ++round) {
    for (const Source& file : files_) words.learn_from(file);
  }
  for (Source& file : files_) {
    for (Declaration& declaration : declarations_.emplace_back(Outliner(file.text, words).take())) {
      if (declaration.is_host_function) blank(declaration, file.text);
    }
  }
}

bool DeviceCode::spares(const Diagnostics& diagnostics) const {
  return std::ranges::all_of(diagnostics, [&](const Diagnostic& error) {
    if (error.severity != Severity::error) return true;
    const auto file = find_file(files_, error);
    if (file == files_.end()) return false;
    bool is_in_host_function = false;
    for (const Declaration& one : declarations_[file - files_.begin()]) {
      if (!holds(one, error)) continue;
      if (one.is_needed) return false;
      is_in_host_function |= one.is_host_function;
    }
    return is_in_host_function;
  });
}

bool DeviceCode::drop(const Diagnostics& diagnostics) {
  std::vector<std::tuple<Declaration*, Source*, const Diagnostic*>> blamed;
  for (const Diagnostic& error : diagnostics) {
    const auto file = find_file(files_, error);
    if (error.severity != Severity::error || file == files_.end()) continue;
    std::vector<Declaration>& all = declarations_[file - files_.begin()];
    const auto found = std::ranges::find_if(
        all, [&](const Declaration& one) { return !one.is_dropped && holds(one, error); });
    if (found != all.end() && !found->is_needed) blamed.emplace_back(&*found, &*file, &error);
  }
  for (const auto& [declaration, file, error] : blamed) {
    if (declaration->is_dropped) continue;
    declaration->cause = *error;
    blank(*declaration, file->text);
  }
  return !blamed.empty();
}

Diagnostics DeviceCode::explain(const Diagnostics& diagnostics) const {
  Diagnostics notes;
  for (const std::vector<Declaration>& all : declarations_) {
    for (const Declaration& declaration : all) {
      if (declaration.cause.message.empty()) continue;
      const auto missed = std::ranges::find_if(declaration.head, [&](const std::string& word) {
        const std::string message = fmt::format("identifier \"{}\" is undefined", word);
        return declaration.cause.message != message &&
               std::ranges::count(diagnostics, message, &Diagnostic::message) > 0;
      });
      if (missed == declaration.head.end()) continue;
      notes.push_back({declaration.cause.location, Severity::note,
                       fmt::format("{} was left out: {}", *missed, declaration.cause.message)});
    }
  }
  return notes;
}

}  // namespace wattlab::lab
