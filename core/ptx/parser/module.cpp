#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ptx/parser/parser.h"

namespace wattlab::ptx {
namespace {

constexpr auto item_directives = std::to_array<std::string_view>(
    {".visible", ".extern", ".weak", ".common", ".entry", ".func", ".global", ".const", ".shared",
     ".file", ".section", ".pragma", ".alias"});

bool starts_item(const Token& token) {
  return std::ranges::find(item_directives, token.text) != item_directives.end();
}

Linkage read_linkage(Tokens& tokens) {
  if (tokens.accept(".visible")) return Linkage::visible;
  if (tokens.accept(".extern")) return Linkage::external;
  if (tokens.accept(".weak")) return Linkage::weak;
  if (tokens.accept(".common")) return Linkage::common;
  return Linkage::none;
}

/// 90 for "sm_90a" or "compute_90".
std::optional<int> architecture_of(std::string_view target) {
  if (!target.starts_with("sm_") && !target.starts_with("compute_")) return std::nullopt;
  target.remove_prefix(target.find('_') + 1);
  if (target.ends_with('a') || target.ends_with('f')) target.remove_suffix(1);
  return parse_integer<int>(target);
}

void skip_section_value(Tokens& tokens) {
  do {
    tokens.accept('-');
    const TokenKind kind = tokens->kind;
    if (kind != TokenKind::number && kind != TokenKind::word && kind != TokenKind::dotted) {
      tokens.expected("a value");
    }
    tokens.take();
  } while (tokens.accept('+') || tokens->is('-'));
}

}  // namespace

Parsed parse(const Source& source) {
  auto storage = std::make_shared<Storage>();
  storage->text = source.text;
  return Parser(source.path, storage).run();
}

Parser::Parser(const std::string& path, const std::shared_ptr<Storage>& storage)
    : storage_(*storage), tokens_(storage->text), scopes_(module_.symbols) {
  module_.path = path;
  module_.storage = storage;
}

Parsed Parser::run() && {
  read_header();
  while (!tokens_.at_end() && !gave_up()) {
    const Token first = *tokens_;
    try {
      read_item();
    } catch (SyntaxError& failure) {
      error(failure.position, std::move(failure.message));
      while (scopes_.depth() > 1) scopes_.close();
      function_ = -1;
      skip_item(first);
    }
  }
  return {std::move(module_), std::move(diagnostics_)};
}

void Parser::error(Position position, std::string message) {
  if (gave_up()) return;
  if (position.line == 0) position = {1, 1};
  diagnostics_.push_back({module_.at(position), Severity::error, std::move(message)});
}

void Parser::end_statement() {
  if (tokens_.accept(';')) return;
  if (!tokens_.starts_line() && !tokens_->is('}')) tokens_.expected("';'");
  error(tokens_.end_of_previous(), "expected ';' at the end of this statement");
}

void Parser::read_header() {
  const auto attempt = [this](std::string_view directive, std::string_view example, auto read) {
    const Position position = tokens_->position;
    try {
      if (!tokens_.accept(directive)) {
        error(position, fmt::format("expected a line such as '{} {}' here", directive, example));
        if (tokens_->kind != TokenKind::dotted || starts_item(*tokens_) ||
            tokens_->text == ".target" || tokens_->text == ".address_size") {
          return;
        }
      } else {
        read();
        return;
      }
    } catch (SyntaxError& failure) {
      error(failure.position, std::move(failure.message));
    }
    while (!tokens_.at_end() && tokens_->position.line == position.line) tokens_.take();
  };
  attempt(".version", "8.0", [this] { read_version(); });
  do {
    attempt(".target", "sm_80", [this] { read_target(); });
  } while (tokens_->text == ".target");
  if (tokens_->text != ".address_size") return;
  attempt(".address_size", "64", [this] {
    module_.address_size = static_cast<int>(read_count(tokens_, "the address size", 64));
    if (module_.address_size != 32 && module_.address_size != 64) {
      refuse(tokens_.previous().position, "the address size is 32 or 64");
    }
  });
}

void Parser::read_version() {
  const Token token = tokens_.expect(TokenKind::number, "a version such as 8.0");
  const auto parts = split(token.text, '.');
  const auto major = parse_integer<int>(parts.front());
  const auto minor = parse_integer<int>(parts.back());
  if (parts.size() != 2 || !major || !minor)
    refuse(token.position, "expected a version such as 8.0");
  module_.version = {*major, *minor};
  module_.version_position = token.position;
}

void Parser::read_target() {
  static constexpr auto options = std::to_array<std::string_view>(
      {"debug", "texmode_unified", "texmode_independent", "map_f64_to_f32"});
  module_.target_position = tokens_->position;
  do {
    const Token word = tokens_.expect(TokenKind::word, "a target such as sm_80");
    if (const auto number = architecture_of(word.text)) {
      module_.architecture = *number;
    } else if (std::ranges::find(options, word.text) == options.end()) {
      refuse(word.position, "'{}' is not a target such as sm_80", abridged(word.text));
    }
    module_.target.push_back(word.text);
  } while (tokens_.accept(','));
  if (module_.architecture == 0) refuse(module_.target_position, "expected a target such as sm_80");
}

void Parser::read_item() {
  const std::string_view word = tokens_->text;
  if (word == ".file") {
    module_.items.emplace_back(read_file());
  } else if (word == ".section") {
    module_.items.emplace_back(read_section());
  } else if (word == ".pragma") {
    module_.items.emplace_back(read_pragma());
  } else if (word == ".alias") {
    module_.items.emplace_back(read_alias());
  } else if (word == ".loc") {
    read_source_mark();
  } else if (word == ".version" || word == ".target" || word == ".address_size") {
    refuse(tokens_->position,
           "{} belongs at the top, once, in the order .version, .target, .address_size", word);
  } else if (const Linkage linkage = read_linkage(tokens_);
             tokens_->text == ".entry" || tokens_->text == ".func") {
    read_function(linkage);
  } else if (at_declaration()) {
    for (const Variable* variable : read_declaration(linkage, Place::module)) {
      module_.variables.push_back(variable);
      module_.items.emplace_back(Declaration{variable});
    }
  } else if (tokens_->kind == TokenKind::dotted) {
    refuse(tokens_->position, "unknown directive '{}' at module scope{}", abridged(tokens_->text),
           did_you_mean(tokens_->text, item_directives));
  } else {
    tokens_.expected("an .entry, a .func or a variable");
  }
}

void Parser::skip_item(const Token& first) {
  if (tokens_->position == first.position && !tokens_->is('{')) tokens_.take();
  int depth = 0;
  while (!tokens_.at_end()) {
    if (depth == 0 && tokens_.starts_line() && starts_item(*tokens_)) return;
    const Token token = tokens_.take();
    if (token.is('{')) ++depth;
    if (token.is('}') && depth > 0) --depth;
  }
}

Directive Parser::read_file() {
  const Token first = tokens_.take();
  const int number = static_cast<int>(read_count(tokens_, "a file number", INT32_MAX));
  const auto unquoted = [this] {
    const std::string_view text = tokens_.expect(TokenKind::string, "a quoted file name").text;
    return std::string(text.substr(1, text.size() - 2));
  };
  std::string path = unquoted();
  if (tokens_->kind == TokenKind::string) path += "/" + unquoted();
  while (tokens_.accept(',')) read_count(tokens_, "a time or a size", UINT64_MAX);
  module_.files.push_back({number, std::move(path)});
  return {first.position, tokens_.since(first)};
}

Directive Parser::read_section() {
  const Token first = tokens_.take();
  if (tokens_->kind != TokenKind::word && tokens_->kind != TokenKind::dotted) {
    tokens_.expected("the name of a section");
  }
  do {
    tokens_.take();
  } while (tokens_->kind == TokenKind::dotted && !tokens_.starts_line());
  tokens_.expect('{');
  while (!tokens_.accept('}')) {
    if (tokens_->kind == TokenKind::word) {
      tokens_.take();
      tokens_.expect(':');
    } else if (tokens_.accept(".b8") || tokens_.accept(".b16") || tokens_.accept(".b32") ||
               tokens_.accept(".b64")) {
      do {
        skip_section_value(tokens_);
      } while (tokens_.accept(','));
    } else {
      tokens_.expected("a label, .b8, .b16, .b32 or .b64");
    }
  }
  return {first.position, tokens_.since(first)};
}

Directive Parser::read_pragma() {
  const Token first = tokens_.take();
  do {
    tokens_.expect(TokenKind::string, "a quoted string");
  } while (tokens_.accept(','));
  end_statement();
  return {first.position, tokens_.since(first)};
}

Directive Parser::read_alias() {
  const Token first = tokens_.take();
  const auto function = [this] {
    const Token name = tokens_.expect(TokenKind::word, "the name of a function");
    const SymbolId id = scopes_.find(name.text);
    if (id == no_symbol || module_.symbols[id].kind != SymbolKind::function) {
      refuse(name.position, "{} is not a declared function", abridged(name.text));
    }
    return id;
  };
  const SymbolId alias = function();
  tokens_.expect(',');
  const SymbolId original = function();
  if (module_.functions[module_.symbols[alias].function].defined) {
    refuse(first.position, "{} already has a body, so it cannot be an alias",
           module_.symbols[alias].name);
  }
  module_.symbols[alias].function = module_.symbols[original].function;
  end_statement();
  return {first.position, tokens_.since(first)};
}

std::string_view Parser::read_attribute() {
  const Token first = *tokens_;
  if (!tokens_.accept(".attribute")) return {};
  tokens_.expect('(');
  do {
    if (tokens_.accept(".managed")) continue;
    if (!tokens_.accept(".unified")) tokens_.expected(".managed or .unified");
    tokens_.expect('(');
    read_integer(tokens_);
    tokens_.expect(',');
    read_integer(tokens_);
    tokens_.expect(')');
  } while (tokens_.accept(','));
  tokens_.expect(')');
  return tokens_.since(first);
}

}  // namespace wattlab::ptx
