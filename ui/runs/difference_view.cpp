#include "ui/runs/difference_view.h"

#include <QBoxLayout>
#include <QEvent>
#include <QPlainTextEdit>
#include <QStackedWidget>
#include <QSyntaxHighlighter>
#include <QTreeWidget>

#include "core/experiment/experiment.h"
#include "core/record/describe.h"
#include "core/record/run_text.h"
#include "ui/common/mode_switch.h"
#include "ui/common/theme.h"
#include "ui/common/widgets.h"
#include "ui/editor/code_editor.h"
#include "ui/runs/columns.h"
#include "ui/runs/line_diff.h"
#include "ui/workbench/source_syntax.h"

namespace wattlab::ui {
namespace {

constexpr int changes_page = 0;
constexpr int source_page = 1;

class DiffHighlighter final : public QSyntaxHighlighter {
 public:
  using QSyntaxHighlighter::QSyntaxHighlighter;

 private:
  void highlightBlock(const QString& line) override {
    if (line.startsWith(' ')) return;
    const Tone colour =
        line.startsWith('+') ? Tone::good : (line.startsWith('-') ? Tone::bad : Tone::muted);
    setFormat(0, static_cast<int>(line.size()), tone(colour));
  }
};

std::vector<lab::LabelledText> rows_of(const lab::Run& run) {
  std::vector<lab::LabelledText> rows{{"Device", run.device}};
  if (const auto& measured = run.measurement) {
    rows.push_back({"Time", time_text(run)});
    if (const auto min = measured->time.min) rows.push_back({"Minimum", wattlab::to_string(*min)});
    if (const auto spread = measured->time.spread())
      rows.push_back({"Spread", lab::format_percent(*spread)});
    if (const auto& energy = measured->energy) {
      rows.push_back({"Energy", energy_text(run)});
      rows.push_back({"Mean power", wattlab::to_string(energy->mean_power)});
    }
  }
  for (const Fact& fact : run.report.facts) rows.push_back({fact.label, lab::format_fact(fact)});
  return rows;
}

std::string experiment_text(const lab::Experiment& experiment) {
  return lab::format_experiment(experiment, fs::path(experiment.source).parent_path());
}

std::string describe_difference(const RunRecord& before, const RunRecord& now) {
  std::string text;
  const auto add = [&](std::string_view title, const std::string& diff) {
    text += diff.empty() ? fmt::format("The {} is the same.\n", title)
                         : fmt::format("In the {}:\n{}", title, diff);
  };
  if (before.text && now.text) {
    add("source", line_diff(*before.text, *now.text));
  } else {
    text += "The text of a packaged model is not kept.\n";
  }
  text += '\n';
  add("experiment",
      line_diff(experiment_text(before.job().experiment), experiment_text(now.job().experiment)));
  return text;
}

QString title_of(const RunRecord& record) { return QString("#%1 ").arg(record.id()) + record.name; }

}  // namespace

DifferenceView::DifferenceView()
    : figures_(new QTreeWidget),
      texts_(new ModeSwitch("Texts of the run", {"Changes", "Source", "Experiment"})),
      source_(new CodeEditor),
      experiment_(new CodeEditor),
      text_(new QPlainTextEdit),
      highlighter_(new DiffHighlighter(text_->document())) {
  figures_->setObjectName("figures");
  figures_->setAccessibleName("Figures of the two runs");
  figures_->setRootIsDecorated(false);
  figures_->setSelectionMode(QAbstractItemView::NoSelection);
  text_->setObjectName("difference");
  text_->setAccessibleName("Difference in the source");
  text_->setReadOnly(true);
  text_->setFont(code_font());
  text_->setLineWrapMode(QPlainTextEdit::NoWrap);
  source_->setObjectName("source");
  source_->setAccessibleName("The run's source");
  source_->setReadOnly(true);
  experiment_->setAccessibleName("The run's experiment");
  experiment_->setReadOnly(true);
  auto* pages = new QStackedWidget;
  for (QWidget* page : std::array<QWidget*, 3>{text_, source_, experiment_}) pages->addWidget(page);
  texts_->on_change(pages, [pages](int index) { pages->setCurrentIndex(index); });
  auto* column = new QVBoxLayout;
  column->addWidget(texts_);
  column->addWidget(pages, 1);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->addWidget(figures_, 1);
  row->addLayout(column, 1);
}

void DifferenceView::show_runs(const RunRecord* reference, const RunRecord& record) {
  show_figures(reference, record);
  const std::pair ids(reference != nullptr ? reference->id() : 0, record.id());
  const std::pair before = std::exchange(shown_, ids);
  if (ids == before) return;
  if (ids.first == 0 && texts_->current() == changes_page) texts_->choose(source_page);
  if (ids.first != 0 && before.first == 0) texts_->choose(changes_page);
  show_texts(reference, record);
}

void DifferenceView::show_texts(const RunRecord* reference, const RunRecord& record) {
  source_->set_syntax(record.text ? syntax_of(record.job().experiment.language) : Syntax::plain);
  source_->set_code(record.text ? std::string_view(*record.text) : "Its text was not kept.");
  diffing_.start(
      [before = reference != nullptr ? std::optional(*reference) : std::nullopt,
       record](const std::stop_token&) {
        return std::pair(experiment_text(record.job().experiment),
                         before ? describe_difference(*before, record)
                                : "Pin a run as the baseline and choose another, or run this "
                                  "file again,\nto see what changed.");
      },
      [this](const std::pair<std::string, std::string>& texts) {
        experiment_->set_code(texts.first);
        text_->setPlainText(to_qt(texts.second));
      });
}

void DifferenceView::show_figures(const RunRecord* reference, const RunRecord& record) {
  figures_->clear();
  QStringList titles{"", title_of(record)};
  if (reference != nullptr) titles = {"", title_of(*reference), title_of(record), "Change"};
  figures_->setColumnCount(static_cast<int>(titles.size()));
  figures_->setHeaderLabels(titles);
  const auto row_for = [this](const QString& label) {
    const auto found = figures_->findItems(label, Qt::MatchExactly);
    return found.empty() ? new QTreeWidgetItem(figures_, QStringList{label}) : found.front();
  };
  int column = 1;
  for (const RunRecord* side : {reference, &record}) {
    if (side == nullptr) continue;
    for (const auto& [label, text] : rows_of(side->run()))
      row_for(to_qt(label))->setText(column, to_qt(text));
    ++column;
  }
  if (reference != nullptr) {
    if (const std::string why = why_not_comparable(reference->run(), record.run()); !why.empty()) {
      row_for("Time")->setText(column, "not comparable");
      row_for("Time")->setToolTip(column, plain_tooltip(to_qt(why)));
    }
    if (const auto change = time_ratio(reference->run(), record.run()))
      row_for("Time")->setText(column, to_qt(format_time_change(*change)));
    if (const auto change = energy_ratio(reference->run(), record.run()))
      row_for("Energy")->setText(column, to_qt(format_energy_change(*change)));
  }
  fit_columns(*figures_);
  figures_->resizeColumnToContents(figures_->columnCount() - 1);
}

void DifferenceView::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) highlighter_->rehighlight();
}

}  // namespace wattlab::ui
