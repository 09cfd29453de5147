#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/base/source.h"
#include "core/language/cuda_cpp/tokens.h"

namespace wattlab::lab {

/// Reads from the text what no symbol holds: the names of a kernel's parameters.
class Declarations {
 public:
  /// It refers to `files`.
  explicit Declarations(std::span<const Source> files);

  /// Of the function `name` that is defined at `place`. A parameter with none has an empty name.
  /// There are none where the declaration cannot be read.
  std::vector<std::string> parameter_names(std::string_view name, const Location& place) const;

 private:
  struct Macro {
    std::optional<std::vector<std::string_view>> parameters;
    std::vector<CppToken> body;
  };
  class Expansion;

  void define(const CppToken& directive);

  /// The code of each file, by its path.
  std::map<std::string, std::vector<CppToken>> code_;
  /// Conditions are not evaluated, so the first definition of each counts.
  std::map<std::string_view, Macro> macros_;
};

}  // namespace wattlab::lab
