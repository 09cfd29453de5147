#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/base/text.h"
#include "core/mil/read.h"
#include "core/mil/text/literals.h"

namespace wattlab::mil {
namespace {

class Parser {
 public:
  explicit Parser(const Source& source) : tokens_(source), text_(source.text) {}

  Status parse(Program& program) {
    if (!tokens_.accept("program")) return tokens_.unexpected("'program(1.3)'");
    TRY(tokens_.expect("("));
    program.version = TRY(tokens_.expect(TokenKind::number, "a version")).text;
    TRY(tokens_.expect(")"));
    program.attributes = TRY(attributes(0));
    TRY(tokens_.expect("{"));
    std::unordered_set<std::string> names;
    do {
      const Function& added = program.functions.emplace_back(TRY(function()));
      if (!names.insert(added.name).second) {
        return fail(tokens_.locate(added.position), "there are two functions named '{}'",
                    added.name);
      }
    } while (!tokens_.accept("}"));
    tokens_.accept(";");
    TRY(tokens_.expect(TokenKind::end, "the end of the text"));
    return {};
  }

 private:
  Result<Function> function() {
    TRY(tokens_.expect("func"));
    const Token name = TRY(tokens_.expect(TokenKind::word, "the function's name"));
    Function function{.name = std::string(name.text), .position = name.position};
    function.opset = TRY(opset());
    function.parameters = TRY(parameters(0));
    function.attributes = TRY(attributes(0));
    TRY(body(function.body, 0));
    tokens_.accept(";");
    forget_since(0);
    return function;
  }

  Result<std::string> opset() {
    if (!tokens_.accept("<")) return std::string();
    const Token name = TRY(tokens_.expect(TokenKind::word, "an opset, such as ios18"));
    TRY(tokens_.expect(">"));
    return std::string(name.text);
  }

  Result<std::vector<Variable>> parameters(int depth) {
    std::vector<Variable> variables;
    TRY(tokens_.expect("("));
    TRY(tokens_.until(")", [&] { return add_variable(variables, depth); }));
    TRY(define(variables));
    return variables;
  }

  Status add_variable(std::vector<Variable>& variables, int depth) {
    Type type = TRY(parse_type(tokens_, depth));
    const Token name = TRY(tokens_.expect(TokenKind::word, "a name"));
    variables.push_back({std::string(name.text), std::move(type), name.position});
    return {};
  }

  Result<Attributes> attributes(int depth) {
    Attributes list;
    if (!tokens_.accept("[")) return list;
    TRY(tokens_.until("]", [&]() -> Status {
      const Token name = TRY(tokens_.expect(TokenKind::word, "an attribute's name"));
      TRY(tokens_.expect("="));
      list.push_back({std::string(name.text), TRY(parse_literal(tokens_, depth))});
      return {};
    }));
    return list;
  }

  Status body(Block& block, int depth) {
    TRY(tokens_.expect("{"));
    while (!tokens_.accept("}")) block.operations.push_back(TRY(operation(depth)));
    TRY(tokens_.expect("->"));
    TRY(tokens_.expect("("));
    return tokens_.until(")", [&]() -> Status {
      block.results.push_back(TRY(use()));
      return {};
    });
  }

  /// An op with no outputs starts with its kind.
  bool at_call() const {
    const std::string_view second = tokens_.peek_second().text;
    if (second != "<") return second == "(";
    Tokens ahead = tokens_;
    for (int skipped = 0; skipped < 4; ++skipped) ahead.take();
    return ahead.at("(");
  }

  Result<Operation> operation(int depth) {
    TRY(tokens_.admit(depth));
    if (tokens_.peek().kind != TokenKind::word) return tokens_.unexpected("an op or '}'");
    Operation operation{.text_begin = next_offset()};
    if (!at_call()) TRY(tokens_.until("=", [&] { return add_variable(operation.outputs, depth); }));
    const Token kind = TRY(tokens_.expect(TokenKind::word, "the name of an op"));
    operation.kind = kind.text;
    operation.position = kind.position;
    operation.opset = TRY(opset());
    TRY(inputs(operation, depth));
    operation.attributes = TRY(attributes(depth));
    while (at_block()) operation.blocks.push_back(TRY(nested_block(depth + 1)));
    if (tokens_.at(";")) operation.text_end = next_offset() + 1;
    TRY(tokens_.expect(";"));
    TRY(define(operation.outputs));
    return operation;
  }

  std::size_t next_offset() const { return tokens_.peek().text.data() - text_.data(); }

  bool at_block() const {
    return tokens_.at("(") ||
           (tokens_.peek().text.starts_with("block") && tokens_.peek_second().text == "(");
  }

  Result<Block> nested_block(int depth) {
    TRY(tokens_.admit(depth));
    const std::size_t outer = defined_.size();
    Block block;
    if (!tokens_.at("(")) block.name = tokens_.take().text;
    block.parameters = TRY(parameters(depth));
    TRY(body(block, depth));
    tokens_.accept(",");
    forget_since(outer);
    return block;
  }

  Status inputs(Operation& operation, int depth) {
    constexpr std::size_t max_inputs = 1000;
    TRY(tokens_.expect("("));
    return tokens_.until(")", [&]() -> Status {
      if (operation.inputs.size() == max_inputs) return tokens_.unexpected("')'");
      const Token name = TRY(tokens_.expect(TokenKind::word, "an input, as in x = a"));
      if (operation.input(name.text) != nullptr) {
        return fail(tokens_.locate(name.position), "{} is given '{}' twice", operation.label(),
                    name.text);
      }
      TRY(tokens_.expect("="));
      auto& operands = operation.inputs.emplace_back(Input{std::string(name.text), {}}).operands;
      if (!tokens_.accept("(")) return add_operand(operands, depth);
      return tokens_.until(")", [&] { return add_operand(operands, depth); });
    });
  }

  Status add_operand(std::vector<Operand>& operands, int depth) {
    if (!at_literal(tokens_)) {
      operands.push_back(TRY(use()));
      return {};
    }
    const Position position = tokens_.peek().position;
    auto literal = std::make_shared<Value>(TRY(parse_literal(tokens_, depth)));
    operands.push_back({.literal = std::move(literal), .position = position});
    return {};
  }

  Result<Operand> use() {
    TRY(tokens_.admit(0));
    const Token token = TRY(tokens_.expect(TokenKind::word, "a name"));
    std::string name(token.text);
    if (visible_.contains(name))
      return Operand{.name = std::move(name), .position = token.position};
    // The slip is most likely for a recent name, and comparing with all would be slow.
    const std::size_t recent = std::min<std::size_t>(defined_.size(), 2000);
    const std::vector<std::string_view> names(defined_.rbegin(), defined_.rbegin() + recent);
    return fail(tokens_.locate(token.position), "'{}' is not defined before this use{}", name,
                did_you_mean(name, names));
  }

  Status define(const std::vector<Variable>& variables) {
    for (const Variable& variable : variables) {
      const auto [entry, added] = visible_.try_emplace(variable.name, variable.position);
      if (!added) {
        return fail(tokens_.locate(variable.position), "'{}' is already defined on line {}",
                    variable.name, entry->second.line);
      }
      defined_.emplace_back(entry->first);
    }
    return {};
  }

  void forget_since(std::size_t count) {
    for (; defined_.size() > count; defined_.pop_back()) {
      visible_.erase(std::string(defined_.back()));
    }
  }

  Tokens tokens_;
  std::string_view text_;
  std::unordered_map<std::string, Position> visible_;
  /// The keys of `visible_`, oldest first.
  std::vector<std::string_view> defined_;
};

}  // namespace

Result<Program> parse_program(Source source) {
  Program program{.source = std::move(source)};
  TRY(Parser(program.source).parse(program));
  return program;
}

}  // namespace wattlab::mil
