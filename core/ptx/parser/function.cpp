#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ptx/parser/parser.h"

namespace wattlab::ptx {
namespace {

struct TuningRule {
  std::string_view name;
  std::size_t most_values;
};

constexpr auto tuning_rules = std::to_array<TuningRule>({
    {".maxnreg", 1},
    {".maxntid", 3},
    {".reqntid", 3},
    {".minnctapersm", 1},
    {".maxnctapersm", 1},
    {".reqnctapercluster", 3},
    {".maxclusterrank", 1},
    {".explicitcluster", 0},
    {".blocksareclusters", 0},
    {".noreturn", 0},
    {".abi_preserve", 1},
    {".abi_preserve_control", 1},
});

constexpr auto body_directives = std::to_array<std::string_view>(
    {".reg", ".shared", ".local", ".param", ".global", ".const", ".loc", ".pragma"});

bool same_types(const std::vector<const Variable*>& a, const std::vector<const Variable*>& b) {
  return std::ranges::equal(a, b, [](const Variable* x, const Variable* y) {
    return x->size() == y->size() && x->space == y->space;
  });
}

bool is_label(SymbolKind kind) {
  return kind == SymbolKind::label || kind == SymbolKind::targets || kind == SymbolKind::prototype;
}

}  // namespace

void Parser::read_function(Linkage linkage) {
  Function function{.linkage = linkage, .is_entry = tokens_.take().text == ".entry"};
  function.attribute = read_attribute();
  if (!function.is_entry && tokens_->is('(')) function.results = read_parameters();
  const Token name = tokens_.expect(TokenKind::word, "the function's name");
  function.name = name.text;
  function.position = name.position;
  if (tokens_->is('(')) function.parameters = read_parameters();
  read_tunings(function);
  function.defined = tokens_->is('{');
  if (!function.defined && !tokens_.accept(';') && !tokens_.at_end() &&
      tokens_->kind != TokenKind::dotted) {
    tokens_.expected("'{' or ';'");
  }

  const int index = register_function(name, function);
  const bool has_body = function.defined;
  function.symbol = module_.functions[index].symbol;
  module_.items.emplace_back(FunctionItem{index, has_body});
  if (!has_body) return;
  function_ = index;
  read_body(function);
  function_ = -1;
  module_.functions[index] = std::move(function);
}

std::vector<const Variable*> Parser::read_parameters() {
  std::vector<const Variable*> parameters;
  tokens_.expect('(');
  if (tokens_.accept(')')) return parameters;
  do {
    if (!at_declaration()) tokens_.expected("a parameter such as '.param .u64 name'");
    parameters.push_back(&read_declarator(read_variable_type(Place::parameter), Place::parameter));
  } while (tokens_.accept(','));
  if (!tokens_.accept(')')) tokens_.expected("',' or ')'");
  return parameters;
}

void Parser::read_tunings(Function& function) {
  while (true) {
    if (tokens_->text == ".pragma") {
      function.pragmas.push_back(read_pragma());
      continue;
    }
    const auto rule = std::ranges::find(tuning_rules, tokens_->text, &TuningRule::name);
    if (rule == tuning_rules.end()) return;
    Tuning tuning{tokens_.take().position, rule->name.substr(1), {}};
    while (tuning.values.size() < rule->most_values &&
           (tuning.values.empty() || tokens_.accept(','))) {
      tuning.values.push_back(read_count(tokens_, "a count", UINT32_MAX));
    }
    function.tunings.push_back(std::move(tuning));
  }
}

int Parser::register_function(const Token& name, const Function& function) {
  if (const SymbolId id = scopes_.find(name.text); id != no_symbol) {
    const Symbol& earlier = module_.symbols[id];
    if (earlier.kind != SymbolKind::function ||
        (module_.functions[earlier.function].defined && function.defined)) {
      redeclared(name.text, name.position, earlier.position);
    } else {
      const Function& declared = module_.functions[earlier.function];
      if (declared.is_entry != function.is_entry ||
          !same_types(declared.parameters, function.parameters) ||
          !same_types(declared.results, function.results)) {
        error(name.position, fmt::format("this does not agree with {} as line {} declares it",
                                         abridged(name.text), earlier.position.line));
      }
      return earlier.function;
    }
  }
  const int index = static_cast<int>(module_.functions.size());
  module_.functions.push_back(function);
  module_.functions.back().symbol = scopes_.declare({.name = name.text,
                                                     .kind = SymbolKind::function,
                                                     .position = name.position,
                                                     .function = index});
  return index;
}

void Parser::read_body(Function& function) {
  const Position opening = tokens_.take().position;
  function.first_symbol = static_cast<SymbolId>(module_.symbols.size());
  open_scope();
  for (const auto* list : {&function.results, &function.parameters}) {
    // Storage holds the variables, none of them as a constant.
    for (const Variable* parameter : *list) declare(const_cast<Variable&>(*parameter));
  }
  while (!pending_starts_.empty()) {
    const Token first = *tokens_;
    const bool at_function = first.text == ".entry" || first.text == ".visible";
    if (tokens_.at_end() || at_function || gave_up()) {
      error(opening, fmt::format("the body of {} has no closing '}}'", abridged(function.name)));
      while (!pending_starts_.empty()) close_scope();
    } else if (tokens_.accept('}')) {
      close_scope();
      if (!pending_starts_.empty()) function.body.emplace_back(Brace{first.position, false});
    } else {
      try {
        read_statement(function);
      } catch (SyntaxError& failure) {
        error(failure.position, std::move(failure.message));
        stack_.clear();
        skip_statement(first);
      }
    }
    function.end = first.position;
  }
  function.end_symbol = static_cast<SymbolId>(module_.symbols.size());
}

void Parser::read_statement(Function& function) {
  std::vector<Statement>& body = function.body;
  if (tokens_->kind == TokenKind::word) {
    const Token word = tokens_.take_mnemonic();
    if (tokens_->is(':') && word.text.find('.') == std::string_view::npos) {
      read_labelled(word, body);
    } else {
      body.emplace_back(read_instruction(nullptr, word));
    }
  } else if (tokens_->is('@')) {
    const Operand* guard = read_guard();
    if (tokens_->kind != TokenKind::word) tokens_.expected("an instruction");
    body.emplace_back(read_instruction(guard, tokens_.take_mnemonic()));
  } else if (tokens_->is('{')) {
    if (scopes_.depth() > max_nesting) {
      error(tokens_->position, fmt::format("scopes are nested more than {} deep", max_nesting));
      while (!tokens_.at_end()) tokens_.take();
      return;
    }
    body.emplace_back(Brace{tokens_.take().position, true});
    open_scope();
  } else if (tokens_->text == ".loc") {
    body.emplace_back(read_source_mark());
  } else if (tokens_->text == ".pragma") {
    body.emplace_back(read_pragma());
  } else if (tokens_->text == ".file") {
    body.emplace_back(read_file());
  } else if (at_declaration()) {
    for (const Variable* variable : read_declaration(Linkage::none, Place::body)) {
      // Before version 1.4, an entry declared its parameters in its body.
      if (variable->space == Space::param && function.is_entry && module_.version < Version{1, 4}) {
        function.parameters.push_back(variable);
      } else {
        body.emplace_back(Declaration{variable});
      }
    }
  } else if (tokens_->kind == TokenKind::dotted) {
    refuse(tokens_->position, "'{}' cannot start a statement in a function{}",
           abridged(tokens_->text), did_you_mean(tokens_->text, body_directives));
  } else {
    tokens_.expected("an instruction, a label or a declaration");
  }
}

void Parser::skip_statement(const Token& first) {
  if (tokens_->position == first.position && tokens_.take().is(';')) return;
  while (!tokens_.at_end() && !tokens_.accept(';')) {
    // A brace that starts a line is a scope's; one inside a line is most likely a vector's.
    const bool new_statement = tokens_->is('{') || tokens_->is('}') || tokens_->is('@') ||
                               tokens_->kind == TokenKind::dotted;
    if ((new_statement && tokens_.starts_line()) || at_next_statement()) return;
    tokens_.take();
  }
}

void Parser::read_labelled(const Token& name, std::vector<Statement>& body) {
  tokens_.expect(':');
  const auto declare_as = [&](SymbolKind kind) {
    if (const SymbolId id = scopes_.find_innermost(name.text);
        id != no_symbol && is_label(module_.symbols[id].kind)) {
      redeclared(name.text, name.position, module_.symbols[id].position);
    }
    return scopes_.declare({.name = name.text,
                            .kind = kind,
                            .position = name.position,
                            .function = function_,
                            .statement = static_cast<std::uint32_t>(body.size())});
  };
  if (tokens_->text == ".branchtargets" || tokens_->text == ".calltargets") {
    const bool calls = tokens_.take().text == ".calltargets";
    const auto targets = read_operands();
    end_statement();
    body.emplace_back(Targets{name.position, declare_as(SymbolKind::targets), calls, targets});
  } else if (tokens_.accept(".callprototype")) {
    const auto list = [this]() -> std::span<const Variable* const> {
      if (!tokens_->is('(')) return {};
      return storage_.parameter_lists.emplace_back(read_parameters());
    };
    Prototype prototype{.position = name.position, .results = list()};
    tokens_.expect(TokenKind::word, "'_'");
    prototype.parameters = list();
    Function tuned;
    read_tunings(tuned);
    prototype.no_return = tuned.tuning("noreturn") != nullptr;
    end_statement();
    prototype.symbol = declare_as(SymbolKind::prototype);
    body.emplace_back(prototype);
  } else {
    body.emplace_back(Label{name.position, declare_as(SymbolKind::label)});
  }
}

SourceMark Parser::read_source_mark() {
  const Token first = tokens_.take();
  const auto number = [this] {
    return static_cast<int>(std::min<std::uint64_t>(
        read_count(tokens_, "a file, line and column", UINT32_MAX), INT32_MAX));
  };
  SourceMark mark{.position = first.position, .file = number(), .source = {number(), number()}};
  if (tokens_.accept(',')) {
    if (!tokens_.accept("function_name")) tokens_.expected("function_name");
    if (tokens_->kind != TokenKind::word && tokens_->kind != TokenKind::dotted) {
      tokens_.expected("a label");
    }
    tokens_.take();
    if (tokens_.accept('+')) read_count(tokens_, "an offset", UINT64_MAX);
    tokens_.expect(',');
    if (!tokens_.accept("inlined_at")) tokens_.expected("inlined_at");
    mark.inlined_file = number();
    mark.inlined_at = {number(), number()};
  }
  mark.text = tokens_.since(first);
  return mark;
}

void Parser::open_scope() {
  scopes_.open();
  pending_starts_.push_back(pending_.size());
}

void Parser::close_scope() {
  const bool outermost = pending_starts_.size() == 1;
  const auto settle = [&](const Pending& pending) {
    if (pending.operand == nullptr) return true;
    const SymbolId id = scopes_.find_innermost(pending.name);
    if (id != no_symbol && is_label(module_.symbols[id].kind)) {
      pending.operand->symbol = id;
    } else if (outermost) {
      pending.operand->symbol = pending.otherwise != no_symbol
                                    ? pending.otherwise
                                    : undeclared(pending.name, pending.position, pending.run);
    } else {
      return false;
    }
    return true;
  };
  const auto first = pending_.begin() + static_cast<std::ptrdiff_t>(pending_starts_.back());
  pending_.erase(std::remove_if(first, pending_.end(), settle), pending_.end());
  pending_starts_.pop_back();
  scopes_.close();
}

}  // namespace wattlab::ptx
