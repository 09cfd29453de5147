#pragma once

#include "core/record/verdict.h"
#include "ui/common/theme.h"

namespace wattlab::ui {

/// "✓ matches, sanitized". Where there is nothing to tick or cross, the words stand alone.
inline QString marked_verdict(const lab::Assessment& found) {
  const bool is_marked = found.is_bad() || found.outcome == lab::Outcome::right;
  return (is_marked ? to_qt(found.mark()) + ' ' : "") + to_qt(found.verdict);
}

inline Tone tone_of(const lab::Assessment& found) {
  if (found.is_bad()) return Tone::bad;
  if (found.outcome == lab::Outcome::right) return Tone::good;
  return found.outcome == lab::Outcome::stopped ? Tone::muted : Tone::accent;
}

}  // namespace wattlab::ui
