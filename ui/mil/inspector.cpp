#include "ui/mil/inspector.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QEvent>

#include "core/mil/analysis/histogram.h"
#include "ui/common/widgets.h"
#include "ui/data/data_view.h"
#include "ui/data/slow_work.h"
#include "ui/mil/node_text.h"

namespace wattlab::ui {
namespace {

constexpr std::size_t most_choices = 64;

QLabel* make_rich_label(const QString& name, const QString& title) {
  auto* label = new QLabel;
  label->setObjectName(name);
  label->setAccessibleDescription(title);
  label->setTextFormat(Qt::RichText);
  label->setWordWrap(true);
  label->setTextInteractionFlags(Qt::TextBrowserInteraction);
  return label;
}

}  // namespace

Inspector::Inspector()
    : heading_(make_rich_label("op_heading", "The selected op")),
      details_(make_rich_label("op_details", "The op's attributes and text")),
      chooser_(new QComboBox),
      remark_(new ToneLabel({}, Tone::muted)),
      data_(new DataView("op_values", DataMode::histogram)),
      reading_(new SlowWork([this] {
        shown_weights_ = nullptr;
        show_tensor({}, "Cancelled. Choose the weights again to read them.");
      })),
      probing_(new ProgressLine([this] { emit outputs_cancelled(); })) {
  setAccessibleName("Selected op");
  chooser_->setObjectName("op_tensors");
  chooser_->setAccessibleName("Output or weights");
  chooser_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  remark_->setObjectName("op_remark");
  remark_->setWordWrap(true);
  data_->setObjectName("op_data");
  data_->setMinimumHeight(13 * fontMetrics().height());
  data_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Ignored);

  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->setSpacing(6);
  column->addWidget(heading_);
  column->addWidget(chooser_);
  column->addWidget(remark_);
  column->addWidget(reading_);
  column->addWidget(probing_);
  column->addWidget(data_, 1);
  column->addWidget(details_);
  column->addStretch();
  setWidget(page);
  // The tab's own ground shows through, as it does in the other tabs.
  page->setAutoFillBackground(false);
  viewport()->setAutoFillBackground(false);
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);

  connect(heading_, &QLabel::linkActivated, this, [this](const QString& link) {
    emit link == "rewrite" ? rewrite_requested() : text_requested();
  });
  connect(chooser_, &QComboBox::activated, this, [this](int index) {
    wanted_ = index < output_entries() ? Kind::output : Kind::weights;
    show_chosen();
  });
  show_node(nullptr, std::nullopt);
}

void Inspector::show_node(DocumentPointer document, std::optional<mil::NodeId> node) {
  document_ = std::move(document);
  node_ = node;
  shown_weights_ = nullptr;
  write_texts();
  find_weights();
  show_no_output({});
}

void Inspector::show_layers(const NodeLayers& layers) {
  layers_ = layers;
  write_texts();
}

void Inspector::changeEvent(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) write_texts();
  QScrollArea::changeEvent(event);
}

void Inspector::write_texts() {
  heading_->setText(node_ ? node_heading(*document_, *node_, layers_.at(*node_))
                          : "Select an op in the graph or the table to see its attributes, its "
                            "weights and, after a run, its output.");
  details_->setText(node_ ? node_details(*document_, *node_) : QString());
  details_->setVisible(node_.has_value());
}

void Inspector::find_weights() {
  weights_.clear();
  if (node_) weights_ = document_->graph.nodes[*node_].constants;
  std::erase_if(weights_, [](const auto& each) { return !mil::holds_weights(*each.type); });
  std::ranges::sort(weights_, std::greater(),
                    [](const auto& each) { return each.type->element_count(); });
  weights_.resize(std::min(weights_.size(), most_choices));
}

void Inspector::show_no_output(const QString& reason) {
  outputs_.clear();
  why_no_output_ = reason;
  probing_->end();
  list_tensors();
}

void Inspector::await_outputs() {
  show_no_output({});
  probing_->begin("Computing the output…");
}

void Inspector::show_outputs(std::vector<lab::Output> outputs) {
  std::erase_if(outputs, [](const lab::Output& output) { return !output.data; });
  outputs_ = std::move(outputs);
  why_no_output_ = "The output is too large to show.";
  probing_->end();
  list_tensors();
}

int Inspector::output_entries() const {
  if (!node_ || document_->graph.nodes[*node_].values().empty()) return 0;
  return std::max(1, static_cast<int>(outputs_.size()));
}

void Inspector::list_tensors() {
  chooser_->clear();
  for (int nth = 0; nth < output_entries(); ++nth) {
    chooser_->addItem(outputs_.empty() ? "Output"
                                       : to_qt(fmt::format("Output: {}  {}", outputs_[nth].name,
                                                           format_type(outputs_[nth].type,
                                                                       outputs_[nth].shape))));
  }
  int weights = output_entries();
  for (const mil::FoldedConstant& constant : weights_) {
    if (constant.operand == shown_weights_) weights = chooser_->count();
    chooser_->addItem("Weights: " + to_qt(constant.input->name) + "  " +
                      shape_text(*constant.type));
  }
  const Kind kind = wanted_.value_or(outputs_.empty() ? Kind::weights : Kind::output);
  chooser_->setCurrentIndex(kind == Kind::weights && !weights_.empty() ? weights : 0);
  chooser_->setVisible(chooser_->count() > 0);
  show_chosen();
}

void Inspector::show_chosen() {
  const int index = chooser_->currentIndex();
  if (index >= output_entries()) return show_weights(weights_.at(index - output_entries()));
  reading_->stop();
  shown_weights_ = nullptr;
  if (index < 0) return show_tensor({}, {});
  outputs_.empty() ? show_tensor({}, why_no_output_) : show_tensor(outputs_.at(index), {});
}

void Inspector::show_weights(const mil::FoldedConstant& constant) {
  if (std::exchange(shown_weights_, constant.operand) == constant.operand) return;
  show_tensor({}, {});
  reading_->start(
      "Reading the weights…",
      [document = document_,
       operand = constant.operand](const Watch& watch) -> Result<mil::Weights> {
        if (watch.stop.stop_requested()) return fail(FailureKind::cancelled, "stopped");
        return weights_of(document->program, document->function, document->scope, *operand);
      },
      [this, name = constant.input->name](const Result<mil::Weights>& weights) {
        if (!weights) return show_tensor({}, to_qt(weights.error().message()));
        const Tensor& values = weights->values;
        show_tensor(
            lab::Output{
                .name = name, .type = values.type(), .shape = values.shape(), .data = values},
            weights->compressed ? "These are the stored codes, not expanded." : "");
      });
}

void Inspector::show_tensor(std::optional<lab::Output> tensor, const QString& remark) {
  remark_->setText(remark);
  remark_->setVisible(!remark.isEmpty());
  // While values are on their way, their room is kept so that the text below stays still.
  QSizePolicy policy = data_->sizePolicy();
  policy.setRetainSizeWhenHidden(remark.isEmpty() && chooser_->count() > 0);
  data_->setSizePolicy(policy);
  data_->setVisible(tensor.has_value());
  data_->show_output(tensor ? std::move(*tensor) : lab::Output{});
}

}  // namespace wattlab::ui
