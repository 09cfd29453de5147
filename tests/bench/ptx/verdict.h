#pragma once

#include <random>
#include <string>
#include <vector>

#include "core/backend/cuda/toolkit.h"
#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/ptx/check.h"

namespace wattlab::bench {

using Random = std::mt19937_64;

template <typename List>
const auto& pick(const List& list, Random& random) {
  return list[random() % std::size(list)];
}

/// The errors of ptxas for a text; none if it accepts it.
inline Result<Diagnostics> ptxas_errors(std::string_view text, const std::string& target) {
  const auto ptxas = cuda::find_tool("ptxas");
  if (!ptxas) return fail("ptxas is not installed");
  const TemporaryFolder folder = TRY(TemporaryFolder::create());
  const fs::path input = folder.path() / "case.ptx";
  TRY(write_file(input, text));
  const Captured ran = TRY(capture({ptxas->string(), "-O0", "-arch", target, input.string(), "-o",
                                    (folder.path() / "case.cubin").string()},
                                   Seconds(120)));
  if (ran.exit.succeeded()) return Diagnostics{};
  Diagnostics errors = cuda::read_assembler_log(ran.errors, "case.ptx");
  std::erase_if(errors, [](const Diagnostic& found) { return found.severity != Severity::error; });
  if (errors.empty()) errors.push_back({.message = "ptxas failed with no message"});
  return errors;
}

/// Counts how the checker's verdicts compare with those of ptxas, and prints where they differ.
class Tally {
 public:
  /// An empty reason means that the case was accepted.
  void add(std::string_view change, const std::string& ours, const std::string& theirs) {
    ++(theirs.empty() ? accepted_ : refused_);
    if (!ours.empty() && !theirs.empty()) ++caught_;
    if (!ours.empty() && theirs.empty()) {
      ++wrongly_refused_;
      fmt::print("wrongly refused: {}  <{}>\n", change, ours);
    }
    if (ours.empty() && !theirs.empty()) fmt::print("missed: {}  <{}>\n", change, theirs);
  }

  /// The exit code: 1 if the checker refused anything that ptxas accepts.
  int finish() const {
    fmt::print("ptxas accepts {}, of which the checker refuses {}\n", accepted_, wrongly_refused_);
    fmt::print("ptxas refuses {}, of which the checker catches {} ({:.1f}%)\n", refused_, caught_,
               100.0 * caught_ / std::max(refused_, 1));
    return wrongly_refused_ == 0 ? 0 : 1;
  }

 private:
  int accepted_ = 0;
  int refused_ = 0;
  int caught_ = 0;
  int wrongly_refused_ = 0;
};

inline std::string our_verdict(const std::string& text) {
  const auto checked = ptx::parse_and_check({"case.ptx", text});
  return checked ? "" : checked.error().message();
}

}  // namespace wattlab::bench
