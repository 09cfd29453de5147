#pragma once

#include <map>
#include "core/ptx/dsl/lua/api.h"

#include "core/ptx/dsl/operand.h"

namespace wattlab::ptx::dsl {

/// The registers of `temp`, which string operands such as "p|q" may name although they are unbound.
class Temporaries {
 public:
  /// The running function declares it. `bound` is what its name stands for otherwise, or null.
  void add(lua_State* lua, const Name& temporary, const Name& bound);

  /// What `name` stands for in a string of the running function. A temporary hides `bound` only in
  /// the text of the function that declares it, and so not from the code that this calls.
  Name find(lua_State* lua, std::string_view name, const Name& bound) const;

 private:
  struct FunctionText {
    std::string chunk;
    int first_line = 0;
    int last_line = 0;

    bool holds(const FunctionText& inner) const;
  };
  struct Declaration {
    Name temporary;
    Name bound;
    FunctionText function;
  };

  static FunctionText running_function(lua_State* lua);

  /// The latest is last.
  std::map<std::string, std::vector<Declaration>, std::less<>> by_name_;
};

}  // namespace wattlab::ptx::dsl
