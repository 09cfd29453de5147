#include "ui/ptx/live_ptx.h"

#include <QBoxLayout>
#include <algorithm>

#include "core/base/text.h"
#include "ui/ptx/assistance.h"

namespace wattlab::ui {
namespace {

/// More of either would stall the typing.
constexpr std::size_t most_bytes_shown = 512 << 10;
constexpr std::size_t most_lines_lit = 1000;

}  // namespace

LivePtx::LivePtx(CodeEditor& source)
    : source_(source), ptx_(new CodeEditor(Syntax::ptx)), status_(new ToneLabel) {
  ptx_->setObjectName("generated");
  ptx_->setAccessibleName("Generated PTX");
  ptx_->setReadOnly(true);
  assist_with_ptx(*ptx_);
  status_->setObjectName("generated_status");
  status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  status_->setContentsMargins(8, 3, 8, 3);

  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(ptx_, 1);
  column->addWidget(status_);
  connect(&source_, &CodeEditor::cursor_line_changed, this, &LivePtx::follow_source);
  connect(ptx_, &CodeEditor::cursor_line_changed, this, &LivePtx::follow_ptx);
}

void LivePtx::clear() {
  forget_origins();
  ptx_->set_code({});
  status_->setText("Compiling…");
  status_->set_tone(Tone::muted);
}

void LivePtx::forget_origins() {
  origins_.clear();
  source_.highlight_lines({});
}

void LivePtx::show_preview(const lab::Preview& preview) {
  QString status = "Out of date";
  if (!preview.ptx.empty()) {
    const std::string_view whole = preview.ptx;
    const bool is_cut = whole.size() > most_bytes_shown;
    origins_.clear();
    ptx_->update_code(is_cut ? whole.substr(0, whole.rfind('\n', most_bytes_shown) + 1) : whole);
    const auto shown = std::min<std::ptrdiff_t>(ptx_->lines(), std::ssize(preview.origins));
    origins_.assign(preview.origins.begin(), preview.origins.begin() + shown);
    status = to_qt(counted(preview.origins.size(), "line"));
    if (is_cut) status += QString(", of which the first %1 are shown").arg(ptx_->lines() - 1);
  } else if (ptx_->length() == 0) {
    status = "No PTX yet";
  }

  const auto error = std::ranges::find(preview.diagnostics, Severity::error, &Diagnostic::severity);
  const bool failed = error != preview.diagnostics.end();
  if (failed) {
    const int line = error->location.position.line;
    status +=
        (line > 0 ? QString(". Line %1: ").arg(line) : ". ") + to_qt(error->message).simplified();
  } else {
    status += ". The cursor on either side lights the matching lines.";
  }
  status_->setText(status);
  status_->setToolTip(failed ? plain_tooltip(status) : QString());
  status_->set_tone(failed ? Tone::bad : Tone::muted);
  follow_source();
}

void LivePtx::follow_source() {
  const int cursor = source_.cursor_line();
  std::vector<int> lines;
  for (std::size_t i = 0; i < origins_.size() && lines.size() < most_lines_lit; ++i) {
    if (std::ranges::count(origins_[i], cursor) > 0) lines.push_back(static_cast<int>(i) + 1);
  }
  source_.highlight_lines({});
  ptx_->highlight_lines(lines);
}

void LivePtx::follow_ptx() {
  const auto line = static_cast<std::size_t>(ptx_->cursor_line());
  // New text moves the cursor too.
  if (!ptx_->hasFocus() || line > origins_.size()) return;
  const int origin = origins_[line - 1].empty() ? 0 : origins_[line - 1].front();
  ptx_->highlight_lines({});
  source_.highlight_lines(origin > 0 ? std::vector{origin} : std::vector<int>{});
}

}  // namespace wattlab::ui
