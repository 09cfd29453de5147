#include "ui/mil/inspector.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QEvent>
#include <QHeaderView>
#include <QTableView>

#include "ui/common/widgets.h"
#include "ui/mil/histogram_view.h"
#include "ui/mil/node_text.h"

namespace wattlab::ui {
namespace {

constexpr std::size_t most_choices = 64;

QLabel* make_rich_label(const QString& name) {
  auto* label = new QLabel;
  label->setObjectName(name);
  label->setTextFormat(Qt::RichText);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextBrowserInteraction);
  return label;
}

struct CountedWeights {
  mil::Histogram histogram;
  bool compressed = false;
};

}  // namespace

Inspector::Pane::Pane(const QString& title, const QString& name)
    : widget(new QWidget), chooser(new QComboBox), histogram(new HistogramView) {
  histogram->setObjectName(name);
  histogram->setAccessibleName(title);
  chooser->setAccessibleName(title);
  chooser->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  auto* label = new ToneLabel(title);
  label->setMinimumHeight(chooser->sizeHint().height());
  auto* top = new QHBoxLayout;
  top->setSpacing(8);
  top->addWidget(label);
  top->addWidget(chooser, 1);
  auto* column = new QVBoxLayout(widget);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(4);
  column->addLayout(top);
  column->addWidget(histogram);
}

Inspector::Inspector()
    : heading_(make_rich_label("op_heading")),
      details_(make_rich_label("op_details")),
      weights_pane_("Weights", "weights_histogram"),
      output_pane_("Output", "output_histogram"),
      values_(new TensorModel),
      values_table_(new QTableView) {
  values_->setParent(this);
  values_table_->setObjectName("op_values");
  values_table_->setAccessibleName("The op's output");
  values_table_->setModel(values_);
  values_table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
  values_table_->horizontalHeader()->setDefaultSectionSize(11 *
                                                           fontMetrics().horizontalAdvance('0'));
  values_table_->setFixedHeight(10 * fontMetrics().height());

  auto* panes = new QHBoxLayout;
  panes->setSpacing(18);
  panes->addWidget(weights_pane_.widget, 1);
  panes->addWidget(output_pane_.widget, 1);
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->setSpacing(8);
  column->addWidget(heading_);
  column->addLayout(panes);
  column->addWidget(details_);
  column->addWidget(values_table_);
  column->addStretch();
  setWidget(page);
  page->setBackgroundRole(QPalette::Base);
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);

  connect(heading_, &QLabel::linkActivated, this, &Inspector::text_requested);
  connect(weights_pane_.chooser, &QComboBox::activated, this, &Inspector::show_chosen_weights);
  connect(output_pane_.chooser, &QComboBox::activated, this, &Inspector::show_chosen_output);
  show_node(nullptr, std::nullopt);
}

void Inspector::show_node(DocumentPointer document, std::optional<mil::NodeId> node) {
  document_ = std::move(document);
  node_ = node;
  write_texts();
  list_weights();
  show_no_output({});
  output_pane_.widget->setVisible(node && !document_->graph.nodes[*node].values().empty());
}

void Inspector::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) write_texts();
  QScrollArea::changeEvent(event);
}

void Inspector::write_texts() {
  heading_->setText(node_ ? node_heading(*document_, *node_)
                          : "Select an op in the graph or the table to see its attributes, its "
                            "weights and, after a run, its output.");
  details_->setText(node_ ? node_details(*document_, *node_) : QString());
}

void Inspector::list_weights() {
  std::vector<mil::FoldedConstant> constants;
  if (node_) constants = document_->graph.nodes[*node_].constants;
  std::erase_if(constants, [](const auto& each) { return !mil::holds_weights(*each.type); });
  std::ranges::sort(constants, std::greater(),
                    [](const auto& each) { return each.type->element_count(); });
  constants.resize(std::min(constants.size(), most_choices));
  weights_.clear();
  weights_pane_.chooser->clear();
  for (const mil::FoldedConstant& constant : constants) {
    weights_.push_back(constant.operand);
    weights_pane_.chooser->addItem(to_qt(constant.input->name) + "  " + shape_text(*constant.type));
  }
  weights_pane_.widget->setVisible(!weights_.empty());
  show_chosen_weights();
}

void Inspector::show_chosen_weights() {
  weights_pane_.counting.cancel();
  weights_pane_.histogram->show_message("Reading…");
  if (weights_.empty()) return;
  weights_pane_.counting.start(
      [document = document_, operand = weights_.at(weights_pane_.chooser->currentIndex())](
          const std::stop_token& stop) -> Result<CountedWeights> {
        if (stop.stop_requested()) return fail(FailureKind::cancelled, "stopped");
        const mil::Weights weights =
            TRY(weights_of(document->program, document->function, document->scope, *operand));
        return CountedWeights{mil::histogram_of(weights.values), weights.compressed};
      },
      [view = weights_pane_.histogram](const Result<CountedWeights>& counted) {
        if (!counted) return view->show_message(to_qt(counted.error().message()));
        view->show_histogram(counted->histogram, counted->compressed ? "stored codes" : "");
      });
}

void Inspector::show_no_output(const QString& reason) {
  outputs_.clear();
  output_pane_.counting.cancel();
  output_pane_.chooser->clear();
  output_pane_.chooser->hide();
  output_pane_.histogram->show_message(reason);
  values_->show({});
  values_table_->hide();
}

void Inspector::show_outputs(std::vector<lab::Output> outputs) {
  std::erase_if(outputs, [](const lab::Output& output) { return !output.data; });
  show_no_output(outputs.empty() ? "The output is too large to show." : "Reading…");
  if (outputs.empty()) return;
  outputs_ = std::move(outputs);
  for (const lab::Output& output : outputs_) output_pane_.chooser->addItem(to_qt(output.name));
  output_pane_.chooser->show();
  values_table_->show();
  show_chosen_output();
}

void Inspector::show_chosen_output() {
  const lab::Output& output = outputs_.at(output_pane_.chooser->currentIndex());
  values_->show(output);
  output_pane_.counting.start(
      [data = *output.data](const std::stop_token&) { return mil::histogram_of(data); },
      [view = output_pane_.histogram](const mil::Histogram& counted) {
        view->show_histogram(counted);
      });
}

}  // namespace wattlab::ui
