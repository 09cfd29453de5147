#include "ui/workbench/problem_list.h"

#include <QResizeEvent>
#include <QStyle>

#include "core/base/files.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {

ProblemList::ProblemList() {
  setObjectName("problems");
  setAccessibleName("Problems");
  setWordWrap(true);
  setTextElideMode(Qt::ElideNone);
  setResizeMode(Adjust);
  setVerticalScrollMode(ScrollPerPixel);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
  setSpacing(2);
  setIconSize({16, 16});
  const auto choose = [this](QListWidgetItem* item) { emit chosen(shown_.at(row(item)).location); };
  connect(this, &QListWidget::itemClicked, this, choose);
  connect(this, &QListWidget::itemActivated, this, choose);
  hide();
}

void ProblemList::show_diagnostics(const Diagnostics& diagnostics) {
  constexpr std::size_t most_rows = 100;
  constexpr qsizetype longest_message = 2000;
  shown_.clear();
  for (const Severity severity : {Severity::error, Severity::warning, Severity::note}) {
    std::ranges::copy_if(diagnostics, std::back_inserter(shown_),
                         [&](const Diagnostic& d) { return d.severity == severity; });
  }
  if (const std::size_t all = shown_.size(); all > most_rows) {
    shown_.resize(most_rows);
    shown_.push_back({{}, Severity::note, fmt::format("and {} more", all - most_rows)});
  }
  clear();
  for (Diagnostic brief : shown_) {
    brief.location.file = fs::path(brief.location.file).filename();
    const auto icon = brief.severity == Severity::error     ? QStyle::SP_MessageBoxCritical
                      : brief.severity == Severity::warning ? QStyle::SP_MessageBoxWarning
                                                            : QStyle::SP_MessageBoxInformation;
    addItem(new QListWidgetItem(style()->standardIcon(icon),
                                to_qt(to_string(brief)).left(longest_message)));
  }
  setVisible(!shown_.empty());
  updateGeometry();
}

QSize ProblemList::sizeHint() const {
  const int tallest = 7 * fontMetrics().height();
  int height = 2 * frameWidth() + spacing();
  for (int i = 0; i < count() && height < tallest; ++i) {
    height += visualItemRect(item(i)).height() + 2 * spacing();
  }
  return {0, std::min(height, tallest)};
}

void ProblemList::resizeEvent(QResizeEvent* event) {
  QListWidget::resizeEvent(event);
  if (event->size().width() == event->oldSize().width()) return;
  doItemsLayout();
  updateGeometry();
}

}  // namespace wattlab::ui
