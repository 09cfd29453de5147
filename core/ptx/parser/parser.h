#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ptx/parse.h"
#include "core/ptx/parser/constant.h"
#include "core/ptx/parser/scopes.h"
#include "core/ptx/parser/tokens.h"

namespace wattlab::ptx {

/// What a Module's views point into. Nothing in it ever moves.
struct Storage {
  std::string text;
  std::deque<std::string> joined;
  std::deque<std::string_view> suffixes;
  std::deque<Variable> variables;
  std::deque<Mnemonic> mnemonics;
  /// Of the mnemonics that are not as the text has them.
  std::deque<std::string> spellings;
  std::deque<std::vector<const Variable*>> parameter_lists;
  /// Each is filled only up to the capacity that it starts with.
  std::vector<std::vector<Operand>> operand_pages;
};

/// Recursive descent, in a file for each of the module, variables, bodies and operands.
class Parser {
 public:
  Parser(const std::string& path, const std::shared_ptr<Storage>& storage);
  Parsed run() &&;

 private:
  /// A name that may turn out to be a label placed further on.
  struct Pending {
    std::string_view name;
    Position position;
    /// The run of registers that it overshoots, if any.
    const Variable* run = nullptr;
    /// What it means if no label turns up.
    SymbolId otherwise = no_symbol;
    /// Null until its statement is whole.
    Operand* operand = nullptr;
  };
  /// Marks an operand's symbol as an index into pending_.
  static constexpr SymbolId pending_bit = 1U << 31U;

  enum class Place { module, body, parameter };

  // module.cpp
  void error(Position position, std::string message);
  bool gave_up() const { return diagnostics_.size() >= max_errors; }
  void end_statement();
  void read_header();
  void read_version();
  void read_target();
  void read_item();
  void skip_item(const Token& first);
  Directive read_file();
  Directive read_section();
  Directive read_pragma();
  Directive read_alias();
  std::string_view read_attribute();

  // function.cpp
  void read_function(Linkage linkage);
  std::vector<const Variable*> read_parameters();
  void read_tunings(Function& function);
  int register_function(const Token& name, const Function& function);
  void read_body(Function& function);
  void read_statement(Function& function);
  void skip_statement(const Token& first);
  void read_labelled(const Token& name, std::vector<Statement>& body);
  SourceMark read_source_mark();
  void open_scope();
  void close_scope();

  // variable.cpp
  bool at_declaration() const;
  std::vector<const Variable*> read_declaration(Linkage linkage, Place place);
  Variable read_variable_type(Place place);
  std::uint32_t read_alignment();
  Variable& read_declarator(const Variable& common, Place place);
  void declare(Variable& variable);
  void redeclared(std::string_view name, Position position, Position earlier);
  void read_initializer(Variable& variable);
  std::uint64_t read_initial_list(Variable& variable, std::size_t level, std::uint64_t offset);
  void read_initial_value(Variable& variable, std::uint64_t offset);
  Relocation read_initial_address();

  // operand.cpp
  Instruction read_instruction(const Operand* guard, Token opcode);
  const Operand* read_guard();
  const Mnemonic* intern(std::string_view text);
  /// One or more, with commas between.
  std::span<const Operand> read_operands();
  /// Whether a line starts here with what can only be a guard, an opcode or a label.
  bool at_next_statement();
  Operand read_operand();
  Operand read_simple_operand();
  Operand read_named(bool negated);
  Operand resolve(const Token& name, bool may_be_label);
  void read_suffix(Operand& operand);
  void read_index(Operand& operand);
  Operand read_address();
  Operand read_group(OperandKind kind, char closer);
  /// Moves the operands on the stack from `first` into storage.
  std::span<const Operand> store(std::size_t first);
  SymbolId undeclared(std::string_view name, Position position, const Variable* run);

  Storage& storage_;
  Tokens tokens_;
  Module module_;
  Scopes scopes_;
  Diagnostics diagnostics_;
  /// The function being read, or -1.
  int function_ = -1;
  bool in_call_ = false;
  std::size_t initial_bytes_ = 0;
  std::vector<Operand> stack_;
  std::vector<Pending> pending_;
  /// For each open scope of a body, where its part of pending_ starts.
  std::vector<std::size_t> pending_starts_;
  std::unordered_map<std::string_view, const Mnemonic*> mnemonics_;
};

}  // namespace wattlab::ptx
