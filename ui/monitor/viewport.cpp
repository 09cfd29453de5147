#include "ui/monitor/viewport.h"

#include <algorithm>

namespace wattlab::ui {
namespace {

constexpr Seconds shortest(0.05);

}  // namespace

Seconds Viewport::span() const {
  if (stored_ && is_live()) return std::max(extent_.length(), shortest);
  if (span_) return *span_;
  // Until the user chooses, it grows with the data, so that a new chart is not mostly empty.
  for (const Seconds step : {Seconds(5), Seconds(15), Seconds(30)}) {
    if (extent_.length() <= step) return step;
  }
  return Seconds(60);
}

void Viewport::set_live(bool live) {
  if (live) return end_.reset();
  span_ = span();
  end_ = end();
}

void Viewport::set_span(Seconds span) {
  if (stored_) end_ = end();
  const Seconds longest = std::max<Seconds>(std::chrono::hours(24), extent_.length());
  span_ = std::clamp(span, shortest, longest);
  keep_data_in_view();
}

void Viewport::show(telemetry::TimeRange range) {
  end_ = range.end;
  set_span(range.length());
}

void Viewport::zoom(double factor, double place) {
  const Seconds before = span();
  const telemetry::Timestamp fixed = end() - before * (1 - place);
  set_span(before * factor);
  if (end_) end_ = fixed + span() * (1 - place);
  keep_data_in_view();
}

void Viewport::pan(Seconds shift) {
  set_live(false);
  *end_ += shift;
  keep_data_in_view();
}

void Viewport::keep_data_in_view() {
  if (end_) end_ = std::clamp(*end_, extent_.begin + span() * 0.1, extent_.end + span() * 0.9);
}

}  // namespace wattlab::ui
