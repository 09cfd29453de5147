#include "core/ptx/assist.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/ptx/forms.h"
#include "core/ptx/glossary.h"
#include "core/ptx/instructions.h"
#include "core/ptx/parse.h"
#include "core/ptx/parser/lexer.h"
#include "core/ptx/print.h"

namespace wattlab::ptx {
namespace {

/// Of one run such as `%r<5000>`; typing a digit brings up others.
constexpr std::size_t most_of_a_run = 100;

/// A run of name characters and dots, and its part in the statement.
struct Word {
  enum class Use { none, opcode, directive, name, label };
  std::size_t start = 0;
  std::size_t end = 0;
  Use use = Use::none;
};

bool is_word_character(std::string_view text, std::size_t at) {
  const char c = text[at];
  if (c != ':') return is_name_character(c) || c == '.' || c == '%';
  return (at > 0 && text[at - 1] == ':') || text.substr(at).starts_with("::");
}

bool in_comment(std::string_view before, std::string_view line) {
  if (line.find("//") != std::string_view::npos || std::ranges::count(line, '"') % 2 != 0)
    return true;
  const std::size_t opened = before.rfind("/*");
  return opened != std::string_view::npos && before.find("*/", opened) == std::string_view::npos;
}

Word::Use use_after(std::string_view line) {
  // What stands before the word in its statement, less labels and the guard.
  std::vector<Token> tokens;
  Lexer lexer(line);
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    const bool scope =
        (token.is('{') || token.is('}')) && (tokens.empty() || tokens.back().is(')'));
    const bool guard = token.kind == TokenKind::word && !tokens.empty() && tokens.front().is('@');
    if (token.is(';') || token.is(':') || scope || guard) {
      tokens.clear();
    } else {
      tokens.push_back(token);
    }
  }
  if (tokens.empty()) return Word::Use::opcode;
  if (tokens.front().kind == TokenKind::dotted) return Word::Use::directive;
  return tokens.front().text == "bra" ? Word::Use::label : Word::Use::name;
}

Word word_at(std::string_view text, std::size_t offset) {
  Word word{offset, offset};
  while (word.start > 0 && is_word_character(text, word.start - 1)) --word.start;
  while (word.end < text.size() && is_word_character(text, word.end)) ++word.end;
  const std::string_view before = text.substr(0, word.start);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  if (in_comment(before, line)) return word;
  word.use = use_after(line);
  if (text.substr(word.start).starts_with('.')) {
    word.use = Word::Use::directive;
  } else if (word.use == Word::Use::directive ||
             (word.use == Word::Use::opcode && text.substr(word.start).starts_with('%'))) {
    word.use = Word::Use::name;
  }
  return word;
}

Position position_of(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  return {static_cast<int>(std::ranges::count(before, '\n')) + 1,
          static_cast<int>(offset - (before.rfind('\n') + 1)) + 1};
}

/// A declaration or a label that can be seen from some place.
struct Visible {
  std::string_view name;
  std::string description;
  std::optional<std::uint32_t> count;
  bool is_label = false;
};

Visible visible(const Variable& variable) {
  return {variable.name, fmt::format("{}, line {}", print(variable), variable.position.line),
          variable.count};
}

void add_locals(const Module& module, const Function& function, Position place,
                std::vector<Visible>& names) {
  std::vector<const Variable*> variables = function.results;
  variables.insert(variables.end(), function.parameters.begin(), function.parameters.end());
  std::vector<const Label*> labels;
  struct Scope {
    Position start;
    std::size_t variables;
    std::size_t labels;
  };
  std::vector<Scope> open;
  for (const Statement& statement : function.body) {
    if (const auto* declaration = std::get_if<Declaration>(&statement)) {
      if (declaration->variable->position <= place) variables.push_back(declaration->variable);
    } else if (const auto* label = std::get_if<Label>(&statement)) {
      labels.push_back(label);
    } else if (const auto* brace = std::get_if<Brace>(&statement);
               brace != nullptr && brace->opens) {
      open.push_back({brace->position, variables.size(), labels.size()});
    } else if (brace != nullptr) {
      if (place <= open.back().start || brace->position < place) {
        variables.resize(open.back().variables);
        labels.resize(open.back().labels);
      }
      open.pop_back();
    }
  }
  for (const Variable* variable : variables) names.push_back(visible(*variable));
  for (const Label* label : labels) {
    names.push_back({.name = module.symbols[label->symbol].name,
                     .description = fmt::format("a label, line {}", label->position.line),
                     .is_label = true});
  }
}

/// Inner names come after the outer ones that they hide.
std::vector<Visible> visible_at(const Module& module, Position place) {
  std::vector<Visible> names;
  for (const Variable* variable : module.variables) {
    if (variable->position <= place) names.push_back(visible(*variable));
  }
  const Function* around = nullptr;
  for (const Function& function : module.functions) {
    if (module.symbols[function.symbol].position > place) continue;
    names.push_back(
        {function.name, fmt::format("{}, line {}", function.is_entry ? "a kernel" : "a function",
                                    function.position.line)});
    if (function.position <= place && place <= function.end) around = &function;
  }
  if (around != nullptr) add_locals(module, *around, place, names);
  return names;
}

/// The numbers below `count` that start with `digits`, lowest first.
std::vector<std::uint64_t> numbers_like(std::string_view digits, std::uint64_t count) {
  std::vector<std::uint64_t> numbers;
  const auto add = [&](std::uint64_t first, std::uint64_t end) {
    for (; first < std::min(end, count) && numbers.size() < most_of_a_run; ++first)
      numbers.push_back(first);
  };
  if (digits.empty()) add(0, count);
  if (digits == "0") add(0, 1);
  const std::uint64_t lead =
      digits.starts_with('0') ? 0 : parse_integer<std::uint32_t>(digits).value_or(0);
  for (std::uint64_t scale = 1; lead != 0 && lead * scale < count; scale *= 10) {
    add(lead * scale, (lead + 1) * scale);
  }
  return numbers;
}

void add_specials(std::string_view typed, std::vector<Completion>& choices) {
  for (const SpecialInfo& special : all_specials()) {
    std::string name(special.name);
    std::ranges::replace(name, '#', '0');
    for (const std::string_view part : split(special.is_vector ? ".x,.y,.z" : "", ',')) {
      if (std::string whole = name + std::string(part); whole.starts_with(typed)) {
        choices.push_back({std::move(whole), CompletionKind::special, std::string(special.help)});
      }
    }
  }
}

std::vector<Completion> complete_name(std::string_view text, const Word& word,
                                      std::string_view typed) {
  // Left unfinished, the statement would take in the next line, which may be a label.
  const Position place = position_of(text, word.start);
  std::string mended(text);
  mended.insert(word.end, " 0;");
  const Module module = parse({"", std::move(mended)}).module;

  std::map<std::string, std::string> found;
  for (const Visible& name : visible_at(module, place)) {
    if (name.is_label != (word.use == Word::Use::label)) continue;
    if (!name.count) {
      if (name.name.starts_with(typed)) found[std::string(name.name)] = name.description;
    } else if (name.name.starts_with(typed) || typed.starts_with(name.name)) {
      const std::string_view digits = typed.substr(std::min(name.name.size(), typed.size()));
      for (const std::uint64_t number : numbers_like(digits, *name.count)) {
        found[fmt::format("{}{}", name.name, number)] = name.description;
      }
    }
  }
  std::vector<Completion> choices;
  choices.reserve(found.size());
  for (auto& [name, detail] : found)
    choices.push_back({name, CompletionKind::name, std::move(detail)});
  if (word.use == Word::Use::name) add_specials(typed, choices);
  return choices;
}

std::vector<Completion> complete_directive(std::string_view typed) {
  std::vector<Completion> choices;
  for (const Term& term : all_directives()) {
    if (term.word.starts_with(typed)) {
      choices.push_back(
          {std::string(term.word), CompletionKind::directive, std::string(term.help)});
    }
  }
  for (auto type = Type::pred; type <= Type::f64;
       type = static_cast<Type>(static_cast<int>(type) + 1)) {
    if (std::string word = fmt::format(".{}", to_string(type));
        is_declarable(type) && word.starts_with(typed)) {
      choices.push_back(
          {std::move(word), CompletionKind::directive, explain_modifier(to_string(type))});
    }
  }
  return choices;
}

/// "d: .u32, a: .u32, b: [address]"
std::string describe_operands(std::span<const OperandRule> rules) {
  std::vector<std::string> parts;
  char letter = 'a';
  for (const OperandRule& rule : rules) {
    std::string type = rule.type == Type::none ? "" : fmt::format(".{}", to_string(rule.type));
    if (rule.lanes != 1)
      type = rule.lanes == 0 ? "{…}" : fmt::format("{{{} × {}}}", rule.lanes, type);
    if (rule.role == Role::address) type = "[address]";
    if (rule.role == Role::label || rule.role == Role::other) type = "label";
    if (letter == 'd') ++letter;
    const char name = rule.role == Role::destination ? 'd' : letter++;
    parts.push_back(type.empty() ? std::string(1, name) : fmt::format("{}: {}", name, type));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::optional<std::string> explain_name(std::string_view text, const Word& word) {
  std::string_view name = text.substr(word.start, word.end - word.start);
  name = name.substr(0, name.find('.'));
  const Module module = parse({"", std::string(text)}).module;
  std::optional<std::string> found;
  for (const Visible& candidate : visible_at(module, position_of(text, word.start))) {
    if (!name.starts_with(candidate.name)) continue;
    const std::string_view rest = name.substr(candidate.name.size());
    const auto number = parse_integer<std::uint32_t>(rest);
    if (rest.empty() || (candidate.count && number && *number < *candidate.count)) {
      found = fmt::format("{}: {}", name, candidate.description);
    }
  }
  if (const auto special = find_special(name); special && !found) {
    return fmt::format("{}: {}", name, info(special->special).help);
  }
  return found;
}

/// The part between dots that `offset` is in, without its dot.
std::string_view part_at(std::string_view word, std::size_t offset) {
  word.remove_prefix(word.rfind('.', offset) + 1);
  return word.substr(0, word.find('.'));
}

}  // namespace

std::vector<Completion> complete_mnemonic(std::string_view typed) {
  std::vector<Completion> choices;
  std::vector<std::string_view> words = split(typed, '.');
  const std::string_view last = words.back();
  words.pop_back();
  if (words.empty()) {
    for (const InstructionInfo& row : all_instructions()) {
      if (row.name.starts_with(last)) {
        choices.push_back({std::string(row.name), CompletionKind::opcode, std::string(row.help)});
      }
    }
    return choices;
  }
  const Opcode opcode = find_opcode(words.front());
  words.erase(words.begin());
  for (const std::string_view modifier : modifiers_of(opcode)) {
    if (!modifier.starts_with(last) || modifier.find('#') != std::string_view::npos) continue;
    words.push_back(modifier);
    if (std::ranges::any_of(forms_of(opcode),
                            [&](const Form& form) { return fit(form, words).strays.empty(); })) {
      choices.push_back(
          {std::string(modifier), CompletionKind::modifier, explain_modifier(modifier)});
    }
    words.pop_back();
  }
  return choices;
}

Completions complete(std::string_view text, std::size_t cursor) {
  cursor = std::min(cursor, text.size());
  const Word word = word_at(text, cursor);
  const std::string_view typed = text.substr(word.start, cursor - word.start);
  const std::size_t dot = typed.rfind('.');
  switch (word.use) {
    case Word::Use::none:
      return {cursor, {}};
    case Word::Use::opcode:
      return {word.start + dot + 1, complete_mnemonic(typed)};
    case Word::Use::directive:
      if (typed.empty()) return {cursor, {}};
      return {word.start + dot, complete_directive(typed.substr(dot))};
    default:
      return {word.start, complete_name(text, word, typed)};
  }
}

std::optional<std::string> explain_mnemonic(std::string_view mnemonic, std::size_t offset) {
  const Mnemonic decoded = decode_mnemonic(mnemonic);
  if (decoded.opcode == Opcode::unknown) return std::nullopt;
  if (offset >= mnemonic.find('.')) {
    const std::string_view modifier = part_at(mnemonic, offset);
    if (const std::string help = explain_modifier(modifier); !help.empty()) {
      return fmt::format(".{}: {}", modifier, help);
    }
  }
  const InstructionInfo& row = info(decoded.opcode);
  std::string text = fmt::format("{}: {}", row.name, row.help);
  if (!decoded.signatures.empty() && !decoded.signatures.front().empty()) {
    text += "\n" + describe_operands(decoded.signatures.front());
  }
  return text;
}

std::optional<std::string> hover(std::string_view text, std::size_t offset) {
  if (offset >= text.size() || !is_word_character(text, offset)) return std::nullopt;
  const Word word = word_at(text, offset);
  const std::string_view whole = text.substr(word.start, word.end - word.start);
  if (word.use == Word::Use::none) return std::nullopt;
  if (word.use == Word::Use::opcode) {
    if (auto help = explain_mnemonic(whole, offset - word.start)) return help;
  }
  if (word.use != Word::Use::directive) return explain_name(text, word);
  const std::string part = fmt::format(".{}", part_at(whole, offset - word.start));
  const auto term = std::ranges::find(all_directives(), part, &Term::word);
  const std::string help =
      term != all_directives().end() ? std::string(term->help) : explain_modifier(part.substr(1));
  if (help.empty()) return std::nullopt;
  return fmt::format("{}: {}", part, help);
}

}  // namespace wattlab::ptx
