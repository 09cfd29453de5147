#include "ui/mlir/line_link.h"

#include "ui/editor/code_editor.h"

namespace wattlab::ui {
namespace {

/// More would stall the cursor.
constexpr std::size_t most_lines_lit = 5000;

}  // namespace

LineLink::LineLink(CodeEditor& source, CodeEditor& listing)
    : QObject(&listing), source_(source), listing_(listing) {
  connect(&source, &CodeEditor::cursor_line_changed, this, &LineLink::follow_source);
  connect(&listing, &CodeEditor::cursor_line_changed, this, &LineLink::follow_listing);
  connect(&source, &CodeEditor::textChanged, this, [this] {
    if (!std::exchange(is_edited_, true)) follow_source();
  });
}

void LineLink::set_origins(std::vector<int> origins) {
  origins_ = std::move(origins);
  follow_source();
}

void LineLink::start_over() {
  if (std::exchange(is_edited_, false)) origins_.clear();
}

void LineLink::follow_source() {
  source_.highlight_lines({});
  light(is_edited_ ? 0 : source_.cursor_line());
}

void LineLink::follow_listing() {
  // New text moves the cursor too.
  if (!listing_.hasFocus() || is_edited_) return;
  const auto line = static_cast<std::size_t>(listing_.cursor_line());
  const int origin = line <= origins_.size() ? origins_[line - 1] : 0;
  source_.highlight_lines(origin > 0 ? std::vector{origin} : std::vector<int>{});
  light(origin);
}

void LineLink::light(int origin) {
  std::vector<int> lines;
  for (std::size_t i = 0; origin > 0 && i < origins_.size() && lines.size() < most_lines_lit; ++i) {
    if (origins_[i] == origin) lines.push_back(static_cast<int>(i) + 1);
  }
  listing_.highlight_lines(lines);
}

}  // namespace wattlab::ui
