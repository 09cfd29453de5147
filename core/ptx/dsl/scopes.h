#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/ptx/dsl/operand.h"

namespace wattlab::ptx::dsl {

/// The names that are visible as code is emitted. No two live variables or labels share a
/// spelling, so an operand that is passed into a block keeps its meaning there.
class Scopes {
 public:
  Scopes() { open(); }
  Scopes(const Scopes&) = delete;
  Scopes& operator=(const Scopes&) = delete;
  ~Scopes();

  void open();
  void close();
  /// 0 at module scope, 1 in an entry.
  int depth() const { return static_cast<int>(open_.size()) - 1; }

  /// Gives the variable its spelling. An unbound one cannot be found by name.
  Name declare(Variable variable, bool bound);
  /// A spelling that nothing else has, kept until the scope at `depth` closes.
  std::string reserve(const std::string& wanted, int depth);

  Name find(std::string_view name) const;
  /// The latest variable of that name whose scope has ended.
  Name find_gone(std::string_view name) const;
  std::vector<std::string_view> visible_names() const;
  /// Every bound name so far, once each.
  const std::map<std::string, Name, std::less<>>& declared() const { return latest_; }

  /// Identifies the innermost scope, for find_label.
  int current() const { return open_.back().id; }
  /// Gives the label's spelling.
  std::string place_label(const std::string& name, const Line& line);
  /// Looks in that scope and those around it, wherever in them the label was placed.
  const std::string* find_label(int scope, const std::string& name) const;
  /// Why find_label fails.
  std::string explain_missing_label(int scope, const std::string& name) const;

 private:
  struct Open {
    int id = 0;
    std::map<std::string, Name, std::less<>> names;
    std::vector<std::shared_ptr<Variable>> variables;
    std::vector<std::string> spellings;
  };
  struct Label {
    std::string spelling;
    Line line;
  };
  struct Labels {
    int parent = -1;
    std::map<std::string, Label> placed;
  };

  std::vector<Open> open_;
  std::vector<Labels> labels_;
  /// Each spelling in use, with the last suffix that was tried on it.
  std::unordered_map<std::string, int> taken_;
  std::map<std::string, Name, std::less<>> latest_;
};

}  // namespace wattlab::ptx::dsl
