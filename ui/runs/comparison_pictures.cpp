#include "ui/runs/comparison_pictures.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QEvent>
#include <QHeaderView>
#include <QScrollArea>
#include <QStackedWidget>
#include <QTableWidget>

#include "core/lab/study/sweep.h"
#include "core/record/describe.h"
#include "ui/common/verdict_text.h"
#include "ui/common/widgets.h"
#include "ui/runs/figures.h"
#include "ui/runs/plot.h"

namespace wattlab::ui {
namespace {

enum Picture { table, by_time, by_energy };

bool has_run(const lab::ComparedKernel& kernel) {
  return kernel.run.measurement || !kernel.is_right();
}

/// A line for each part of the verdict, so that the column stays narrow.
QTableWidgetItem* verdict_item(const lab::ComparedKernel& kernel) {
  if (!has_run(kernel)) return new QTableWidgetItem("…");
  lab::Assessment found = assess(kernel.run);
  found.verdict = lab::verdict_with_conditions(kernel.run);
  auto* item = new QTableWidgetItem(marked_verdict(found).replace(", ", ",\n"));
  item->setForeground(tone(tone_of(found)));
  item->setToolTip(plain_tooltip(to_qt(found.remark())));
  return item;
}

QTableWidgetItem* figure_item(const lab::ComparedFigure& cell) {
  auto* item =
      new QTableWidgetItem(cell.value ? to_qt(cell.text + "  " + cell.change).trimmed() : "–");
  if (!cell.value) item->setToolTip(plain_tooltip(to_qt(cell.absent)));
  if (cell.standing != lab::Standing::neither) {
    const bool is_better = cell.standing == lab::Standing::better;
    item->setForeground(tone(is_better ? Tone::good : Tone::warning));
    item->setToolTip(is_better ? "Better than the baseline" : "Worse than the baseline");
  }
  return item;
}

/// "tiled is 4.9× faster than naive", of the fastest. Empty if none has a ratio.
QString headline_of(const lab::KernelComparison& comparison) {
  const lab::ComparedKernel& fastest = comparison.fastest_rival();
  if (!fastest.time_ratio) return {};
  const std::string& base = comparison.kernels[comparison.baseline].name;
  if (!is_clear(*fastest.time_ratio) || fastest.time_ratio->value > 1)
    return to_qt("None is clearly faster than " + base);
  return to_qt(fmt::format("{} is {} than {}", fastest.name,
                           lab::format_time_change(*fastest.time_ratio), base));
}

QString summarize(const lab::KernelComparison& comparison) {
  QStringList lines;
  for (const lab::ComparedKernel& kernel : comparison.kernels) {
    if (!kernel.is_right()) lines << to_qt(kernel.name + ": " + assess(kernel.run).complaint);
  }
  if (comparison.is_a_and_b() && comparison.all_right() &&
      !comparison.why_not_compared(1).empty()) {
    lines << to_qt("Not compared: " + comparison.why_not_compared(1));
  }
  for (const auto& [label, text] : comparison.remarks()) {
    lines << (label == "warning" ? "Warning: " : "Note: ") + to_qt(text);
  }
  if (!comparison.no_energy.empty()) lines << to_qt("No energy: " + comparison.no_energy);
  for (const std::string& omission : comparison.omissions()) lines << to_qt("Note: " + omission);
  lines << to_qt("Method: " + comparison.method() + "; ≈ is within the noise");
  return lines.join('\n');
}

}  // namespace

ComparisonPictures::ComparisonPictures()
    : head_(new QHBoxLayout),
      choices_(new QWidget),
      baseline_(new QComboBox),
      picture_(new QComboBox),
      headline_(new ToneLabel),
      pages_(new QStackedWidget),
      table_(new QTableWidget),
      plot_(new Plot),
      summary_(new ToneLabel) {
  lay_out();
  connect(picture_, &QComboBox::activated, this, &ComparisonPictures::refresh);
  connect(baseline_, &QComboBox::activated, this, [this](int index) {
    comparison_.set_baseline(index);
    refresh();
  });
}

void ComparisonPictures::lay_out() {
  headline_->setObjectName("headline");
  headline_->setFont(scaled_font(1, QFont::DemiBold));
  headline_->elide();
  baseline_->setObjectName("baseline");
  baseline_->setAccessibleName("Baseline");
  baseline_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  baseline_->setMinimumContentsLength(10);
  picture_->setObjectName("picture");
  picture_->setAccessibleName("Picture");
  picture_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  plot_->setAccessibleName("The kernels against the baseline");
  table_->setAccessibleName("The kernels side by side");
  table_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  table_->setTabKeyNavigation(false);
  table_->setHorizontalScrollMode(QAbstractItemView::ScrollPerPixel);
  table_->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  table_->setWordWrap(false);
  for (QHeaderView* header : {table_->horizontalHeader(), table_->verticalHeader()}) {
    header->setHighlightSections(false);
    header->setDefaultAlignment(Qt::AlignLeft | Qt::AlignVCenter);
    header->setSectionResizeMode(QHeaderView::ResizeToContents);
  }
  table_->horizontalHeader()->setMaximumSectionSize(fontMetrics().averageCharWidth() * 48);
  table_->verticalHeader()->setMinimumSectionSize(fontMetrics().height() + 8);
  pages_->addWidget(plot_);
  pages_->addWidget(table_);

  // However many notes there are, the figures keep their room.
  summary_->setObjectName("summary");
  summary_->setWordWrap(true);
  summary_->setAlignment(Qt::AlignTop);
  auto* notes = new QScrollArea;
  notes->setAccessibleName("Notes");
  notes->setFrameShape(QFrame::NoFrame);
  notes->setWidgetResizable(true);
  notes->setWidget(summary_);
  summary_->setAutoFillBackground(false);
  notes->viewport()->setAutoFillBackground(false);
  notes->setFixedHeight(fontMetrics().lineSpacing() * 5);

  auto* label = new QLabel("Baseline");
  auto* choices = new QHBoxLayout(choices_);
  choices->setContentsMargins({});
  choices->addWidget(label);
  choices->addWidget(baseline_);
  choices->addWidget(picture_);
  auto* row = new QHBoxLayout;
  row->addLayout(head_, 1);
  row->addWidget(choices_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->addLayout(row);
  column->addWidget(headline_);
  column->addWidget(pages_, 1);
  column->addWidget(notes);
}

void ComparisonPictures::show_comparison(lab::KernelComparison comparison, bool is_finished) {
  comparison_ = std::move(comparison);
  is_finished_ = is_finished;
  baseline_->clear();
  for (const lab::ComparedKernel& kernel : comparison_.kernels)
    baseline_->addItem(to_qt(kernel.name));
  baseline_->setCurrentIndex(static_cast<int>(comparison_.baseline));
  choices_->setEnabled(is_finished);
  refresh();
}

void ComparisonPictures::show_hint(const QString& text) {
  comparison_ = {};
  baseline_->clear();
  choices_->setEnabled(false);
  refresh();
  plot_->show_hint(text);
}

void ComparisonPictures::show_failure(const QString& text) {
  summary_->set_tone(Tone::bad);
  summary_->setText(text);
}

std::string ComparisonPictures::baseline() const { return baseline_->currentText().toStdString(); }

void ComparisonPictures::changeEvent(QEvent* event) {
  // The cells keep the colours of the theme that they were made in.
  if (event->type() == QEvent::PaletteChange && !comparison_.kernels.empty()) fill_table();
}

void ComparisonPictures::refresh() {
  const int wanted = picture_->currentData().toInt();
  picture_->clear();
  picture_->addItem("Table", table);
  if (has_ratios(comparison_, Cost::time)) picture_->addItem("Time", by_time);
  if (has_ratios(comparison_, Cost::energy)) picture_->addItem("Energy", by_energy);
  picture_->setCurrentIndex(std::max(picture_->findData(wanted), 0));
  summary_->set_tone({});
  summary_->clear();
  headline_->clear();
  if (comparison_.kernels.empty()) return pages_->setCurrentWidget(plot_);

  if (is_finished_) {
    headline_->setText(headline_of(comparison_));
    summary_->setText(summarize(comparison_));
  }
  fill_table();
  const int picture = picture_->currentData().toInt();
  if (picture == table) return pages_->setCurrentWidget(table_);
  pages_->setCurrentWidget(plot_);
  plot_->show_figure(
      comparison_figure(comparison_, picture == by_time ? Cost::time : Cost::energy));
}

void ComparisonPictures::fill_table() {
  const std::vector<lab::ComparedRow> rows = side_by_side(comparison_);
  QStringList headings{"Verdict"};
  for (const lab::ComparedRow& row : rows) headings << heading_of(*row.figure);
  table_->setRowCount(static_cast<int>(headings.size()));
  table_->setVerticalHeaderLabels(headings);
  table_->setColumnCount(static_cast<int>(comparison_.kernels.size()));
  for (int column = 0; column < table_->columnCount(); ++column) {
    const lab::ComparedKernel& kernel = comparison_.kernels[column];
    auto* head = new QTableWidgetItem(to_qt(kernel.name).simplified());
    QFont face = font();
    face.setBold(std::cmp_equal(column, comparison_.baseline));
    head->setFont(face);
    head->setToolTip(plain_tooltip(to_qt(fmt::format("{} on {}\n{}", kernel.name, kernel.run.device,
                                                     lab::describe_params(kernel.run.params)))));
    table_->setHorizontalHeaderItem(column, head);
    table_->setItem(0, column, verdict_item(kernel));
    for (int row = 0; row < std::ssize(rows); ++row) {
      table_->setItem(row + 1, column, figure_item(rows[row].cells[column]));
    }
  }
}

}  // namespace wattlab::ui
