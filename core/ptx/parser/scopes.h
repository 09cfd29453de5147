#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "core/ptx/syntax.h"

namespace wattlab::ptx {

/// The names that are visible at one point of the text. It fills a module's symbols.
class Scopes {
 public:
  explicit Scopes(std::vector<Symbol>& symbols) : symbols_(symbols) { open(); }

  void open();
  void close();
  /// 1 at module scope.
  int depth() const { return static_cast<int>(scopes_.size()); }

  /// Binds the name in the innermost scope.
  SymbolId declare(const Symbol& symbol);
  /// Binds the names of `%r<8>`.
  void declare_run(const Variable& run, int function);
  /// Where the innermost scope already declares a name of this run.
  std::optional<Position> clash(const Variable& run) const;

  /// no_symbol if there is none.
  SymbolId find(std::string_view name) { return find(name, 1); }
  SymbolId find_innermost(std::string_view name) { return find(name, depth()); }
  /// The nearest run whose names look like this one, though it may not reach so far.
  const Variable* run_like(std::string_view name) const;
  /// Some of the visible names, for a hint.
  std::vector<std::string_view> some_names() const;

 private:
  struct Binding {
    int depth;
    SymbolId symbol;
  };
  struct Run {
    int depth;
    int function;
    const Variable* variable;
    /// Compilers number registers closely, which suits a table; the rest go in the map.
    std::vector<SymbolId> near;
    std::unordered_map<std::uint32_t, SymbolId> far;
    std::size_t used = 0;
  };
  struct Scope {
    std::vector<std::string_view> names;
    std::vector<std::string_view> runs;
    /// For each stem, the single name with the lowest number: `%r3` for `%r`.
    std::unordered_map<std::string_view, std::pair<std::uint32_t, Position>> lowest;
  };

  SymbolId find(std::string_view name, int outermost);
  SymbolId member(Run& run, std::string_view name, std::uint32_t number);

  std::vector<Symbol>& symbols_;
  std::unordered_map<std::string_view, std::vector<Binding>> names_;
  std::unordered_map<std::string_view, std::vector<Run>> runs_;
  std::vector<Scope> scopes_;
};

}  // namespace wattlab::ptx
