#include "ui/workbench/output_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPlainTextEdit>

#include "core/record/run_text.h"
#include "ui/common/widgets.h"
#include "ui/data/data_view.h"
#include "ui/data/slow_work.h"

namespace wattlab::ui {
namespace {

constexpr const char* before_a_run = "Press Run to see what the kernel computes.";

/// How likely it is that the user ran the kernel to see this one.
int interest(const lab::Output& output) {
  if (output.is_wrong()) return 4;
  if (output.view != lab::View::table) return 3;
  return output.comparison ? 2 : static_cast<int>(output.written);
}

}  // namespace

OutputView::OutputView()
    : hint_(make_hint(before_a_run)),
      values_(new QWidget),
      chooser_(new QComboBox),
      check_(new ToneLabel),
      data_(new DataView("values", DataMode::table)),
      printed_(new QPlainTextEdit) {
  chooser_->setObjectName("outputs");
  chooser_->setAccessibleName("Buffer or result");
  chooser_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  chooser_->setMaximumWidth(240);
  check_->setObjectName("check");
  check_->setWordWrap(true);
  data_->setObjectName("output_data");
  printed_->setObjectName("printed");
  printed_->setAccessibleName("What the kernel printed");
  printed_->setReadOnly(true);
  printed_->setTextInteractionFlags(Qt::TextSelectableByMouse | Qt::TextSelectableByKeyboard);
  printed_->setFont(code_font());
  printed_->setLineWrapMode(QPlainTextEdit::NoWrap);
  printed_->setMinimumHeight(2 * fontMetrics().height());

  auto* bar = new QHBoxLayout;
  bar->setSpacing(8);
  bar->addWidget(chooser_);
  bar->addWidget(check_, 1);
  auto* values = new QVBoxLayout(values_);
  values->setContentsMargins(0, 0, 0, 0);
  values->setSpacing(2);
  values->addLayout(bar);
  values->addWidget(data_, 1);
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->setContentsMargins(6, 4, 6, 4);
  column->addWidget(values_, 3);
  column->addWidget(printed_, 1);
  addWidget(hint_);
  addWidget(page);

  connect(chooser_, &QComboBox::activated, this, &OutputView::show_chosen);
}

void OutputView::show_run(const lab::Run& run) {
  // Laying out more than this would stall the window.
  constexpr std::size_t most_printed = 64 << 10;
  std::vector<lab::Output> old = std::exchange(outputs_, run.outputs);
  is_cut_short_ = run.report.stopped != nullptr;
  const QString before = chooser_->currentText();
  chooser_->clear();
  for (const lab::Output& output : outputs_) {
    chooser_->addItem(QString(output.is_wrong() ? "✗ " : "") +
                      to_qt(output.name + "  " + format_type(output.type, output.shape)));
  }
  if (outputs_.empty()) {
    data_->show_output({});
  } else {
    const auto best = std::ranges::max_element(outputs_, {}, interest);
    int kept = chooser_->findText(before);
    if (kept >= 0 && best->is_wrong() && !outputs_[kept].is_wrong()) kept = -1;
    chooser_->setCurrentIndex(kept >= 0 ? kept : static_cast<int>(best - outputs_.begin()));
    show_chosen();
  }
  if (!old.empty()) free_in_background(std::move(old));

  hint_->setText(run.source.empty() ? before_a_run : "This run left no output.");
  setCurrentIndex(outputs_.empty() && run.printed.empty() ? 0 : 1);
  values_->setVisible(!outputs_.empty());
  printed_->setVisible(!run.printed.empty());
  printed_->setPlainText(
      to_qt(std::string_view(run.printed).substr(0, most_printed)) +
      (run.printed.size() > most_printed ? "\n… `wattlab run` prints more" : ""));
}

void OutputView::set_measuring(bool measuring) { data_->set_measuring(measuring); }

void OutputView::show_chosen() {
  const lab::Output& output = outputs_.at(chooser_->currentIndex());
  chooser_->setToolTip(plain_tooltip(chooser_->currentText()));
  data_->setVisible(output.data.has_value());
  data_->show_output(output);
  QString check = to_qt(lab::describe_check(output));
  if (is_cut_short_) check = "as it was when the launch stopped";
  if (check.isEmpty())
    check = output.written ? "not checked, since it has no expected values"
                           : "the kernel left it as it was";
  check_->setText(check);
  check_->set_tone(output.is_wrong() ? Tone::bad : (output.comparison ? Tone::good : Tone::muted));
}

}  // namespace wattlab::ui
