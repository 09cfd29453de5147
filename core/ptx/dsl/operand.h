#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/ptx/dsl/line.h"
#include "core/ptx/types.h"

namespace wattlab::ptx::dsl {

/// A declared register, parameter or piece of memory.
struct Variable {
  /// As it was declared.
  std::string name;
  /// As the PTX has it. It differs where the name would hide another or a special register.
  std::string spelling;
  Space space = Space::reg;
  Type type = Type::b32;
  /// The number of elements of an array whose size is known.
  std::optional<std::uint64_t> count;
  Line line;
  /// False once its scope has ended.
  bool live = true;
};

using Name = std::shared_ptr<const Variable>;

class Operand;

/// An operand whose value is given later. Copies share the value.
class Deferred {
 public:
  explicit Deferred(Line line = {});

  /// The last value set is the one printed.
  void set(Operand value) const;
  /// Null while unset.
  const Operand* value() const;
  const Line& line() const;

 private:
  struct Cell;
  std::shared_ptr<Cell> cell_;
};

/// `[base+offset]`, or `{a, b, …}`.
struct Compound {
  enum class Kind { address, vector };
  Kind kind = Kind::vector;
  std::vector<Operand> parts;
};

class Operand {
 public:
  /// A string is PTX, such as "%tid.x", "p|q" or a label. Names in it are looked up.
  using Value = std::variant<std::int64_t, double, std::string, Name, Deferred, Compound>;

  template <std::integral Integer>
  Operand(Integer number) : value(static_cast<std::int64_t>(number)) {}
  Operand(double number) : value(number) {}
  Operand(const char* text) : value(std::string(text)) {}
  Operand(std::string text) : value(std::move(text)) {}
  Operand(Name name) : value(std::move(name)) {}
  Operand(Deferred deferred) : value(std::move(deferred)) {}
  Operand(Compound compound) : value(std::move(compound)) {}

  Value value;
};

Operand addr(Operand base, Operand offset = 0);
Operand vec(std::vector<Operand> elements);

struct Guard {
  Operand predicate;
  bool negated = false;
};

inline Guard ifp(Operand predicate) { return {std::move(predicate), false}; }
inline Guard ifnotp(Operand predicate) { return {std::move(predicate), true}; }

}  // namespace wattlab::ptx::dsl
