#include "ui/mil/op_table.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPainter>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QTimer>

#include "core/base/text.h"
#include "core/record/layer_text.h"
#include "ui/common/widgets.h"
#include "ui/mil/graph_painter.h"

namespace wattlab::ui {
namespace {

struct Heading {
  const char* title;
  /// In characters.
  int width;
  const char* tip = "";
};

constexpr std::array<Heading, OpModel::column_count> headings{{
    {"Line", 6},
    {"Name", 15},
    {"Op", 11},
    {"ANE", 8, "What the Neural Engine's users report of the op"},
    {"Output", 12},
    {"Operations", 10},
    {"Bytes", 9},
    {"Parameters", 11},
    {"Time", 9, "On the CPU. ≈ marks a share of a loop that several ops are fused into."},
    {"Min", 10, "The least finite value"},
    {"Max", 10, "The greatest finite value"},
    {"Inf, NaN", 8, "How many of its values are infinite or NaN"},
    {"Drift", 7, "‖got − f32‖ ÷ ‖f32‖, against the same model in f32"},
}};

double figure_of(const Layer& layer, int column) {
  switch (column) {
    case OpModel::time:
      return layer.time.count();
    case OpModel::min:
      return layer.range ? layer.range->min : -HUGE_VAL;
    case OpModel::max:
      return layer.range ? layer.range->max : HUGE_VAL;
    case OpModel::nonfinite:
      return static_cast<double>(layer.nonfinite);
    default:
      return layer.drift;
  }
}

QString text_of(const Layer& layer, int column) {
  if (column == OpModel::time) return to_qt(lab::time_text(layer));
  if (column == OpModel::drift) return to_qt(format_drift(layer.drift));
  if (column == OpModel::nonfinite)
    return layer.nonfinite > 0 ? QString::number(layer.nonfinite) : "–";
  return layer.range ? QString::number(figure_of(layer, column), 'g', 4) : "–";
}

bool is_amount(int column) { return column >= OpModel::operations; }

/// Underlines an amount with a bar as long as its share.
class ShareDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    QStyledItemDelegate::paint(painter, option, index);
    const double length = index.data(OpModel::share_role).toDouble() * (option.rect.width() - 8);
    painter->fillRect(QRectF(option.rect.right() - 3 - length, option.rect.bottom() - 2, length, 2),
                      tone(Tone::accent));
  }
};

}  // namespace

void OpModel::show_document(DocumentPointer document, NodeLayers layers) {
  beginResetModel();
  document_ = std::move(document);
  layers_ = std::move(layers);
  rows_.clear();
  largest_ = {};
  for (mil::NodeId node = 0; document_ && node < document_->faces.size(); ++node) {
    if (document_->graph.nodes[node].operation == nullptr) continue;
    if (layers_.profile() != nullptr && layers_.at(node) == nullptr) continue;
    rows_.push_back(node);
    for (const int column : {operations, bytes, parameters, time}) {
      largest_[column] = std::max(largest_[column], key(node, column).first);
    }
  }
  sort_rows();
  endResetModel();
}

int OpModel::row_of(mil::NodeId node) const {
  const auto found = std::ranges::find(rows_, node);
  return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

int OpModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

QVariant OpModel::headerData(int section, Qt::Orientation orientation, int role) const {
  if (orientation != Qt::Horizontal) return {};
  if (role == Qt::ToolTipRole) return headings.at(section).tip;
  return role == Qt::DisplayRole ? headings.at(section).title : QVariant();
}

std::pair<double, std::string_view> OpModel::key(mil::NodeId node, int column) const {
  const mil::Operation& operation = *document_->graph.nodes[node].operation;
  const mil::Cost& cost = document_->faces[node].cost;
  switch (column) {
    case line:
      return {static_cast<double>(operation.position.line), {}};
    case name:
      return {0, operation.name()};
    case kind:
      return {0, operation.kind};
    case output:
      if (operation.outputs.empty()) return {};
      return {static_cast<double>(operation.outputs[0].type.element_count().value_or(0)), {}};
    case operations:
      return {cost.operations.value_or(-1), {}};
    case bytes:
      return {cost.bytes.value_or(-1), {}};
    case parameters:
      return {cost.parameters, {}};
    case ane:
      return {0, to_string(document_->faces[node].ane->status)};
    default:
      return {layers_.at(node) != nullptr ? figure_of(*layers_.at(node), column) : 0, {}};
  }
}

QString OpModel::text(mil::NodeId node, int column) const {
  const mil::Operation& operation = *document_->graph.nodes[node].operation;
  const mil::Cost& cost = document_->faces[node].cost;
  if (column >= time) return layers_.at(node) != nullptr ? text_of(*layers_.at(node), column) : "";
  if (is_amount(column) && key(node, column).first == 0) return "–";
  switch (column) {
    case line:
      return QString::number(operation.position.line);
    case output:
      return operation.outputs.empty() ? "" : shape_text(operation.outputs[0].type);
    case operations:
      return count_text(cost.operations);
    case bytes:
      return bytes_text(cost.bytes);
    case parameters:
      return count_text(cost.parameters);
    default:
      return to_qt(key(node, column).second);
  }
}

std::optional<Tone> OpModel::tone_of_cell(mil::NodeId node, int column) const {
  const Layer* layer = layers_.at(node);
  if (column == line) return Tone::muted;
  if (column == ane) return tone_of(document_->faces[node].ane->status);
  if (layer == nullptr) return std::nullopt;
  if (layer->overflows() && (column == name || column >= nonfinite)) return Tone::bad;
  if (column == drift && layer->drift >= notable_drift) return Tone::warning;
  return std::nullopt;
}

QVariant OpModel::data(const QModelIndex& index, int role) const {
  const mil::NodeId node = node_at(index.row());
  const int column = index.column();
  const std::vector<NodeNote>& notes = document_->faces[node].notes;
  const bool flagged = column == kind && !notes.empty();
  if (role == Qt::DisplayRole) return text(node, column);
  if (role == Qt::ToolTipRole && column == ane) {
    return plain_tooltip(to_qt(to_string(*document_->faces[node].ane)));
  }
  if (role == Qt::ToolTipRole) return plain_tooltip(flagged ? notes[0].text : text(node, column));
  if (role == Qt::ForegroundRole && flagged) return severity_colour(notes[0].severity);
  if (role == Qt::ForegroundRole) {
    if (const auto colour = tone_of_cell(node, column)) return tone(*colour);
  }
  if (role == Qt::TextAlignmentRole && (is_amount(column) || column == line)) {
    return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
  }
  if (role == share_role && largest_.at(column) > 0) {
    return std::max(0.0, key(node, column).first) / largest_.at(column);
  }
  return {};
}

void OpModel::sort(int column, Qt::SortOrder order) {
  beginResetModel();
  sort_column_ = column;
  sort_order_ = order;
  sort_rows();
  endResetModel();
}

void OpModel::sort_rows() {
  std::ranges::sort(rows_, [this](mil::NodeId a, mil::NodeId b) {
    const auto order = key(a, sort_column_) <=> key(b, sort_column_);
    if (order == 0) return a < b;
    return (order < 0) == (sort_order_ == Qt::AscendingOrder);
  });
}

OpTable::OpTable(Subject subject)
    : model_(new OpModel), table_(new QTableView), totals_(new ToneLabel) {
  model_->setParent(this);
  const bool has_layers = subject == Subject::layers;
  table_->setObjectName(has_layers ? "layers" : "ops");
  table_->setAccessibleName(has_layers ? "Layers" : "Ops");
  table_->setModel(model_);
  table_->setItemDelegate(new ShareDelegate(this));
  table_->setFrameShape(QFrame::NoFrame);
  table_->setShowGrid(false);
  table_->setTabKeyNavigation(false);
  table_->setWordWrap(false);
  table_->setTextElideMode(Qt::ElideRight);
  table_->setAlternatingRowColors(true);
  table_->setSelectionBehavior(QAbstractItemView::SelectRows);
  table_->setSelectionMode(QAbstractItemView::SingleSelection);
  table_->verticalHeader()->hide();
  table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 8);
  QHeaderView* header = table_->horizontalHeader();
  header->setHighlightSections(false);
  header->setSortIndicator(OpModel::line, Qt::AscendingOrder);
  table_->setSortingEnabled(true);
  for (int column = 0; column < OpModel::column_count; ++column) {
    header->resizeSection(column, headings.at(column).width * fontMetrics().horizontalAdvance('0'));
    const bool is_shared = column > OpModel::line && column <= OpModel::ane;
    header->setSectionHidden(column, !is_shared && (column >= OpModel::time) != has_layers);
  }
  header->setStretchLastSection(true);
  totals_->setObjectName(has_layers ? "layers_method" : "totals");
  if (has_layers) totals_->set_tone(Tone::muted);
  totals_->setMargin(6);
  totals_->setWordWrap(true);

  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addWidget(table_, 1);
  column->addWidget(totals_);

  connect(model_, &OpModel::modelReset, this, [this] {
    select(selected_);
    table_->scrollToTop();
  });
  connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
          [this](const QItemSelection& selection) {
            if (selection.isEmpty()) return;
            const mil::NodeId node = model_->node_at(selection.first().top());
            if (node != selected_) emit chosen(node);
          });
}

void OpTable::show_document(const DocumentPointer& document, const NodeLayers& layers) {
  selected_.reset();
  model_->show_document(document, layers);
  if (!document) return totals_->clear();
  if (layers.profile() != nullptr) return totals_->setText(to_qt(lab::explain(*layers.profile())));
  const mil::Cost& total = document->total;
  totals_->setText(QString("Total of %1%5:   %2 operations   ·   %3 moved   ·   %4 parameters")
                       .arg(to_qt(counted(model_->rowCount(), "op")), count_text(total.operations),
                            bytes_text(total.bytes), count_text(total.parameters),
                            document->at_default_shapes ? " at the default shapes" : ""));
}

void OpTable::showEvent(QShowEvent* event) {
  QWidget::showEvent(event);
  // The view's size is settled only afterwards.
  QTimer::singleShot(0, this, [this] { table_->scrollTo(table_->currentIndex()); });
}

void OpTable::select(std::optional<mil::NodeId> node) {
  selected_ = node;
  const int row = node ? model_->row_of(*node) : -1;
  if (row < 0) return table_->clearSelection();
  table_->setCurrentIndex(model_->index(row, OpModel::name));
}

}  // namespace wattlab::ui
