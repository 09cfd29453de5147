#pragma once

#include <string>
#include <vector>

#include "core/kernel/kernel.h"

namespace wattlab::testing {

/// Turns one-line cases into a MIL function. cases/README.md gives the notation.
class CaseProgram {
 public:
  struct Expectation {
    std::string line;
    Tensor want;
  };

  void add(std::string_view line);

  std::string text() const;
  const std::vector<Argument>& arguments() const { return arguments_; }
  /// One for each result.
  const std::vector<Expectation>& expectations() const { return expectations_; }

 private:
  std::vector<std::string> parameters_;
  std::string operations_;
  std::vector<std::string> results_;
  std::vector<Argument> arguments_;
  std::vector<Expectation> expectations_;
};

/// The lines of a file in cases/ that are neither empty nor comments.
std::vector<std::string> case_lines(const fs::path& file);

}  // namespace wattlab::testing
