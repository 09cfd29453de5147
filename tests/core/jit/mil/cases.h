#pragma once

#include <random>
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

  /// With `open_shapes` the outputs declare their rank and no more.
  void add(std::string_view line, bool open_shapes = false);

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

/// The line with one of its inputs replaced by something odd.
std::string mutated(const std::string& line, std::minstd_rand& engine);

/// The lines of a file in cases/ that are neither empty nor comments.
std::vector<std::string> case_lines(const fs::path& file);

}  // namespace wattlab::testing
