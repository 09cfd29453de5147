#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/record/ratio.h"
#include "core/record/run.h"

namespace wattlab::lab {

enum class Outcome {
  right,
  /// It ran, and nothing was expected of it.
  unchecked,
  wrong,
  /// It gave no answer, or the sanitizer found something.
  failed,
  stopped,
};

/// The one judgement of a run. Whatever shows a run shows this, and leaves nothing of it out.
struct Assessment {
  Outcome outcome = Outcome::right;
  /// "matches, sanitized", "ran, unchecked", "does not match", "faulted".
  std::string verdict;
  /// One line on what went wrong, if anything did.
  std::string complaint;
  /// What the verdict does not vouch for.
  std::vector<std::string> limits;
  /// How the figures were got, where that is not the usual way: "emulated", "cold cache". Figures
  /// with other conditions are not comparable.
  std::vector<std::string> conditions;
  /// What the figures are figures of, where that could be mistaken.
  std::string basis;
  /// Why the figures may be off.
  std::vector<std::string> doubts;

  bool is_bad() const { return outcome == Outcome::wrong || outcome == Outcome::failed; }
  /// A tick, a cross, or a dash where there is nothing to tick.
  std::string_view mark() const;
  /// The complaint, or else the doubts, in one line.
  std::string remark() const;
};

Assessment assess(const Run& run);
/// The limits and the basis.
std::vector<std::string> notes_on(const Assessment& assessment);

/// Why a run gave no answer, or a wrong one.
Failure failure_of(const Run& run);

/// The figures that may be ranked and compared. Null unless the run was measured and not wrong.
const Measurement* figures_of(const Run& run);
/// Why two runs' figures cannot be set against each other, calling them A and B. Empty if they can.
std::string why_not_comparable(const Run& a, const Run& b);
/// B over A, for runs that were measured apart. Empty unless they are comparable.
std::optional<Ratio> time_ratio(const Run& a, const Run& b);
std::optional<Ratio> energy_ratio(const Run& a, const Run& b);
/// Whether B is clearly slower than A, and by more than `limit`.
bool is_slower_by(const std::optional<Ratio>& time, Percent limit);

}  // namespace wattlab::lab
