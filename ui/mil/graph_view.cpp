#include "ui/mil/graph_view.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QGuiApplication>
#include <QLineEdit>
#include <QToolButton>

#include "core/base/text.h"
#include "ui/common/widgets.h"

namespace wattlab::ui {

GraphView::GraphView()
    : canvas_(new GraphCanvas),
      query_(new QLineEdit),
      found_(new ToneLabel({}, Tone::muted)),
      colour_by_(new QComboBox),
      legend_(new ToneLabel({}, Tone::muted)),
      message_(make_hint({})) {
  query_->setObjectName("search");
  query_->setAccessibleName("Find in the graph");
  query_->setPlaceholderText("Find an op, a name, or ANE");
  query_->setClearButtonEnabled(true);
  query_->setMaximumWidth(260);
  found_->setObjectName("found");
  colour_by_->setObjectName("colour_by");
  colour_by_->setAccessibleName("Colour the graph by");
  colour_by_->setToolTip("What the graph is coloured by. A profile (F7) adds more choices.");
  colour_by_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  legend_->setWordWrap(true);
  legend_->setMargin(4);
  message_->setObjectName("graph_message");
  message_->setWordWrap(true);
  message_->hide();

  auto* tools = new QHBoxLayout;
  tools->setContentsMargins(6, 3, 4, 3);
  tools->setSpacing(6);
  tools->addWidget(query_, 1);
  tools->addWidget(found_);
  tools->addStretch();
  tools->addWidget(colour_by_);
  const auto add_button = [&](const QString& text, const QString& tip, auto act) {
    auto* button = new QToolButton;
    button->setText(text);
    button->setToolTip(tip);
    button->setAccessibleName(tip);
    button->setAutoRaise(true);
    connect(button, &QToolButton::clicked, canvas_, act);
    tools->addWidget(button);
  };
  add_button("−", "Zoom out (Ctrl+wheel)", [this] { canvas_->zoom_by(0.8); });
  add_button("+", "Zoom in (Ctrl+wheel)", [this] { canvas_->zoom_by(1.25); });
  add_button("1:1", "Actual size (1)", [this] { canvas_->zoom_by(1 / canvas_->zoom()); });
  add_button("Fit", "Show the whole graph (0)", [this] { canvas_->fit(); });

  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 0, 0, 0);
  column->setSpacing(0);
  column->addLayout(tools);
  column->addWidget(message_, 1);
  column->addWidget(canvas_, 1000);
  column->addWidget(legend_);

  show_layers({});
  connect(colour_by_, &QComboBox::currentIndexChanged, this, &GraphView::colour);
  connect(query_, &QLineEdit::textChanged, this, [this] {
    search();
    go_to_match(1);
  });
  connect(query_, &QLineEdit::returnPressed, this, [this] {
    go_to_match(QGuiApplication::keyboardModifiers().testFlag(Qt::ShiftModifier) ? -1 : 1);
  });
}

void GraphView::show_document(DocumentPointer document, bool keep_view) {
  canvas_->setVisible(document != nullptr);
  canvas_->show_document(std::move(document), keep_view);
  search();
}

void GraphView::show_layers(const NodeLayers& layers) {
  const LayerProfile* profile = layers.profile();
  auto chosen = static_cast<ColourBy>(std::max(colour_by_->currentIndex(), 0));
  if (profile == nullptr && chosen >= ColourBy::time) chosen = ColourBy::family;
  if (profile != nullptr && profile != layers_.profile() && chosen < ColourBy::time) {
    const bool is_inexact =
        profile->first_overflow() != nullptr || profile->first_drift() != nullptr;
    chosen = is_inexact ? ColourBy::drift : ColourBy::time;
  }
  layers_ = layers;
  const QSignalBlocker quiet(colour_by_);
  colour_by_->clear();
  const auto count =
      profile != nullptr ? colourings.size() : static_cast<std::size_t>(ColourBy::time);
  for (const Colouring& each : std::span(colourings).first(count)) colour_by_->addItem(each.title);
  colour_by_->setCurrentIndex(static_cast<int>(chosen));
  colour();
}

void GraphView::colour() {
  const int index = colour_by_->currentIndex();
  const DocumentPointer& document = canvas_->document();
  canvas_->tint(document ? tint_nodes(*document, layers_, static_cast<ColourBy>(index))
                         : std::vector<Tint>());
  legend_->setText(colourings.at(index).legend);
  legend_->setVisible(!canvas_->tints().empty());
}

void GraphView::show_message(const QString& text) {
  message_->setText(text);
  message_->setVisible(!text.isEmpty());
}

void GraphView::focus_search() {
  query_->setFocus();
  query_->selectAll();
}

void GraphView::search() {
  const std::string wanted = to_lower(query_->text().trimmed().toStdString());
  const DocumentPointer& document = canvas_->document();
  matches_.clear();
  current_ = -1;
  for (mil::NodeId id = 0; document && !wanted.empty() && id < document->faces.size(); ++id) {
    const NodeFace& face = document->faces[id];
    const bool flagged =
        wanted == "ane" && std::ranges::any_of(face.notes, [](const NodeNote& note) {
          return note.text.startsWith("ANE") && !note.common;
        });
    if (flagged || face.keywords.find(wanted) != std::string::npos) matches_.push_back(id);
  }
  canvas_->mark(matches_);
  found_->setText(wanted.empty() ? "" : QString("%1 found").arg(matches_.size()));
}

void GraphView::go_to_match(int step) {
  const int count = static_cast<int>(matches_.size());
  if (count == 0) return;
  current_ = (current_ + step + count) % count;
  found_->setText(QString("%1 of %2").arg(current_ + 1).arg(count));
  emit canvas_->chosen(matches_[current_]);
}

}  // namespace wattlab::ui
