#include "ui/window/start_tab.h"

#include <QAction>
#include <QBoxLayout>
#include <QFileInfo>
#include <QPainter>
#include <QPushButton>
#include <QScrollArea>

#include "ui/common/widgets.h"
#include "ui/monitor/device_grid.h"
#include "ui/monitor/feed.h"
#include "ui/window/example_grid.h"
#include "ui/window/icons.h"

namespace wattlab::ui {
namespace {

ToneLabel* make_heading(const QString& text) {
  auto* heading = new ToneLabel(text);
  heading->setFont(scaled_font(1.15, QFont::DemiBold));
  return heading;
}

ToneLabel* make_paragraph(const QString& text) {
  auto* paragraph = new ToneLabel(text, Tone::muted);
  paragraph->setWordWrap(true);
  return paragraph;
}

QLayout* make_head(const QString& title, QWidget* remark) {
  auto* head = new QHBoxLayout;
  head->setContentsMargins(5, 0, 0, 0);
  head->setSpacing(12);
  head->addWidget(make_heading(title));
  head->addWidget(remark);
  head->addStretch();
  return head;
}

QScrollArea* make_scrolling(QWidget* contents) {
  auto* area = new QScrollArea;
  area->setWidget(contents);
  area->setWidgetResizable(true);
  area->setFrameShape(QFrame::NoFrame);
  area->setFocusPolicy(Qt::NoFocus);
  area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  area->viewport()->setAutoFillBackground(false);
  contents->setAutoFillBackground(false);
  return area;
}

}  // namespace

StartTab::StartTab(const std::shared_ptr<telemetry::History>& history)
    : offers_(new QVBoxLayout), recent_(new QVBoxLayout), side_(make_scrolling(make_side())) {
  setObjectName("start_tab");
  side_->setFixedWidth(19 * fontMetrics().height());
  auto* tiles = new DeviceGrid(history);
  // Choosing devices is for the monitor's charts.
  tiles->setAttribute(Qt::WA_TransparentForMouseEvents);
  QScrollArea* devices = make_scrolling(tiles);
  new Feed(history, tiles, std::chrono::seconds(1), [this, tiles, devices] {
    tiles->refresh();
    devices->setFixedHeight(std::min(tiles->sizeHint().height(), std::max(height() / 3, 120)));
  });
  QAbstractButton* monitor = make_link("Open the monitor");
  connect(monitor, &QAbstractButton::clicked, this, &StartTab::monitor_wanted);
  auto* examples = new ExampleGrid;
  connect(examples, &ExampleGrid::chosen, this, &StartTab::example_chosen);

  auto* readings = new QHBoxLayout;
  readings->setContentsMargins(5, 4, 18, 12);
  readings->addWidget(devices);
  auto* column = new QVBoxLayout;
  column->setContentsMargins(16, 18, 2, 0);
  column->setSpacing(4);
  column->addLayout(make_head("Devices", monitor));
  column->addLayout(readings);
  column->addLayout(make_head(
      "Examples",
      new ToneLabel("Click one to run it. With no GPU, it runs on the CPU.", Tone::muted)));
  column->addWidget(examples, 1);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(0);
  row->addWidget(side_);
  row->addLayout(column, 1);
  show_recent({});
}

QWidget* StartTab::make_side() {
  auto* logo = new QLabel;
  logo->setPixmap(application_icon().pixmap(QSize(36, 36), devicePixelRatio()));
  auto* name = new ToneLabel("Wattlab");
  name->setFont(scaled_font(2, QFont::Bold));
  auto* title = new QHBoxLayout;
  title->setSpacing(10);
  title->addWidget(logo);
  title->addWidget(name, 1);
  auto* tour = new QPushButton(icon_named("run"), " Take the tour");
  tour->setObjectName("tour");
  tour->setDefault(true);
  tour->setFont(scaled_font(1.1, QFont::DemiBold));
  tour->setMinimumHeight(5 * fontMetrics().height() / 2);
  connect(tour, &QPushButton::clicked, this, &StartTab::tour_wanted);

  auto* side = new QWidget;
  auto* column = new QVBoxLayout(side);
  column->setContentsMargins(22, 18, 18, 12);
  column->setSpacing(7);
  column->addLayout(title);
  column->addWidget(
      make_paragraph("Is this kernel right, how fast is it, and what does it cost in joules?"));
  column->addSpacing(8);
  column->addWidget(tour);
  column->addWidget(make_paragraph("Run a kernel, find a race, then tune by a sweep."));
  column->addSpacing(12);
  column->addWidget(make_heading("New"));
  column->addLayout(offers_);
  column->addSpacing(12);
  column->addWidget(make_heading("Recent"));
  column->addLayout(recent_);
  column->addStretch();
  return side;
}

void StartTab::offer(QAction* action) {
  QAbstractButton* link = make_link(action->text().remove('&'));
  connect(link, &QAbstractButton::clicked, action, &QAction::trigger);
  offers_->addWidget(link);
}

void StartTab::show_recent(const QStringList& files) {
  while (const std::unique_ptr<QLayoutItem> old{recent_->takeAt(0)}) {
    old->widget()->setParent(nullptr);
    old->widget()->deleteLater();  // Its click may be what caused this call.
  }
  if (files.empty())
    recent_->addWidget(make_paragraph("Open a file with Ctrl+O, or drop one on this window."));
  for (const QString& file : files) {
    const QFileInfo info(file);
    auto* row = new QWidget;
    QAbstractButton* link = make_link(info.fileName().replace('&', "&&"));
    link->setObjectName("recent_file");
    connect(link, &QAbstractButton::clicked, this, [this, file] { emit file_chosen(file); });
    auto* folder = new ToneLabel(info.path().section('/', -1), Tone::muted);
    folder->elide();
    row->setToolTip(plain_tooltip(file));
    auto* parts = new QHBoxLayout(row);
    parts->setContentsMargins({});
    parts->addWidget(link);
    parts->addWidget(folder, 1);
    recent_->addWidget(row);
  }
}

void StartTab::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  painter.fillRect(side_->geometry(), palette().base());
  painter.fillRect(side_->width(), 0, 1, height(), tone(Tone::grid));
}

}  // namespace wattlab::ui
