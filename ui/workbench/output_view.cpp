#include "ui/workbench/output_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QPlainTextEdit>
#include <QTableView>

#include "core/lab/run_text.h"
#include "ui/common/widgets.h"
#include "ui/workbench/picture.h"

namespace wattlab::ui {
namespace {

bool is_wrong(const lab::Output& output) {
  return output.comparison && !output.comparison->matches();
}

/// How likely it is that the user ran the kernel to see this one.
int interest(const lab::Output& output) {
  if (is_wrong(output)) return 4;
  if (output.view != lab::View::table) return 3;
  return output.comparison ? 2 : static_cast<int>(output.written);
}

}  // namespace

OutputView::OutputView()
    : values_(new QWidget),
      chooser_(new QComboBox),
      view_chooser_(new QComboBox),
      check_(new ToneLabel),
      table_(new QTableView),
      picture_(new PictureView),
      printed_(new QPlainTextEdit) {
  chooser_->setAccessibleName("Output");
  chooser_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  view_chooser_->setAccessibleName("Shown as");
  view_chooser_->addItems({"Table", "Picture", "Density"});
  check_->setObjectName("check");
  check_->setWordWrap(true);
  table_->setObjectName("values");
  table_->setAccessibleName("Values");
  table_->setModel(&model_);
  table_->setFont(code_font());
  table_->verticalHeader()->setDefaultSectionSize(table_->fontMetrics().height() + 6);
  table_->verticalHeader()->setDefaultAlignment(Qt::AlignRight | Qt::AlignVCenter);
  picture_->setObjectName("picture");
  printed_->setObjectName("printed");
  printed_->setAccessibleName("What the kernel printed");
  printed_->setReadOnly(true);
  printed_->setFont(code_font());
  printed_->setLineWrapMode(QPlainTextEdit::NoWrap);

  auto* bar = new QHBoxLayout;
  bar->addWidget(chooser_);
  bar->addWidget(check_, 1);
  bar->addWidget(view_chooser_);
  auto* values = new QVBoxLayout(values_);
  values->setContentsMargins(0, 0, 0, 0);
  values->addLayout(bar);
  values->addWidget(table_, 1);
  values->addWidget(picture_, 1);
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->addWidget(values_, 3);
  column->addWidget(printed_, 1);
  addWidget(make_hint("Press Run to see what the kernel computes."));
  addWidget(page);

  connect(chooser_, &QComboBox::activated, this, &OutputView::choose_output);
  connect(view_chooser_, &QComboBox::activated, this, &OutputView::show_chosen);
}

void OutputView::show_run(const lab::Run& run) {
  // Laying out more than this would stall the window.
  constexpr std::size_t most_printed = 64 << 10;
  outputs_ = run.outputs;
  setCurrentIndex(outputs_.empty() && run.printed.empty() ? 0 : 1);
  values_->setVisible(!outputs_.empty());
  printed_->setVisible(!run.printed.empty());
  printed_->setPlainText(
      to_qt(std::string_view(run.printed).substr(0, most_printed)) +
      (run.printed.size() > most_printed ? "\n… `wattlab run` prints more" : ""));
  const QString before = chooser_->currentText();
  chooser_->clear();
  for (const lab::Output& output : outputs_) {
    chooser_->addItem(to_qt(output.name + "  " + format_type(output.type, output.shape)));
  }
  if (outputs_.empty()) return model_.show({});
  const auto best = std::ranges::max_element(outputs_, {}, interest);
  const int kept = is_wrong(*best) ? -1 : chooser_->findText(before);
  chooser_->setCurrentIndex(kept >= 0 ? kept : static_cast<int>(best - outputs_.begin()));
  choose_output();
}

void OutputView::choose_output() {
  const lab::Output& output = outputs_.at(chooser_->currentIndex());
  view_chooser_->setVisible(can_draw(output.shape));
  view_chooser_->setCurrentIndex(can_draw(output.shape) ? static_cast<int>(output.view) : 0);
  show_chosen();
}

void OutputView::show_chosen() {
  const lab::Output& output = outputs_.at(chooser_->currentIndex());
  const auto view = static_cast<lab::View>(view_chooser_->currentIndex());
  const bool tabular = view == lab::View::table || !output.data;
  table_->setVisible(tabular);
  picture_->setVisible(!tabular);
  model_.show(tabular ? output : lab::Output{});
  const int digits = !is_float(output.type) && size_of(output.type) == 8 ? 20 : 12;
  table_->horizontalHeader()->setDefaultSectionSize(
      table_->fontMetrics().horizontalAdvance(QString(digits + 1, '0')) + 4);
  if (!tabular) {
    drawing_.start(
        [data = *output.data, view](const std::stop_token&) { return draw_tensor(data, view); },
        [this](QImage image) { picture_->set_image(std::move(image)); });
  } else if (is_wrong(output)) {
    table_->scrollTo(model_.cell_of(output.comparison->worst->index), QTableView::PositionAtCenter);
  }

  QString check = to_qt(lab::describe_check(output));
  if (check.isEmpty())
    check = output.written ? "nothing is expected of it" : "the kernel left it as it was";
  check_->setText(check + (model_.is_cut() ? "; only the start is shown" : ""));
  check_->set_tone(!output.comparison ? Tone::muted : (is_wrong(output) ? Tone::bad : Tone::good));
}

}  // namespace wattlab::ui
