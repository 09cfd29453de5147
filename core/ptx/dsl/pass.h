#pragma once

#include <deque>
#include <map>

#include "core/ptx/dsl/builder.h"
#include "core/ptx/dsl/printer.h"
#include "core/ptx/dsl/scopes.h"

// The builder's own state, shared by the files that implement it.

namespace wattlab::ptx::dsl {

/// A row whose operands are spelled at the end, when labels and deferred values are known.
struct Builder::Statement {
  Row row;
  int scope = 0;
  /// Set for an instruction.
  const Mnemonic* mnemonic = nullptr;
  /// Set for memory. Its operands are the initialiser.
  Name memory;
  Extent extent;
  std::vector<Operand> operands;
  std::optional<Guard> guard;

  void spell_instruction(const Scopes& scopes);
  void spell_memory();
};

/// All that is thrown away when another pass starts.
struct Builder::Pass {
  struct Injection {
    const Fragment* from = nullptr;
    std::any value;
  };

  Scopes scopes;
  std::map<std::string, Injection, std::less<>> injections;
  /// A Mnemonic refers to its key.
  std::map<std::string, Mnemonic> mnemonics;
  std::vector<Deferred> deferred;

  std::deque<Statement> module_scope;
  /// Registers and local memory from module scope, where PTX has none: each entry gets its own.
  std::deque<Statement> in_every_entry;
  std::deque<std::deque<Statement>> entries;
  std::size_t statements = 0;
  std::size_t bytes = 0;

  Generated generated;
  std::optional<Target> target;
  int architecture = 75;

  const Fragment* running = nullptr;
  bool finished = false;
  std::optional<Line> recompile_line;
};

}  // namespace wattlab::ptx::dsl
