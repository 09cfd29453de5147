#include "ui/runs/timing_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QGridLayout>

#include "core/record/describe.h"
#include "ui/common/widgets.h"
#include "ui/runs/figures.h"
#include "ui/runs/plot.h"

namespace wattlab::ui {
namespace {

QCheckBox* make_choice(const char* name, const QString& text, const QString& help) {
  auto* box = new QCheckBox(text);
  box->setObjectName(name);
  box->setToolTip(plain_tooltip(help));
  return box;
}

QWidget* make_lines(const lab::Run& run) {
  auto* lines = new QWidget;
  lines->setObjectName("figures");
  auto* grid = new QGridLayout(lines);
  grid->setContentsMargins({});
  grid->setVerticalSpacing(1);
  grid->setColumnStretch(1, 1);
  const auto add = [&](std::string_view label, std::string_view text, std::optional<Tone> colour) {
    auto* value = new ToneLabel(to_qt(text), colour);
    value->setWordWrap(true);
    value->setTextInteractionFlags(Qt::TextSelectableByMouse);
    const int row = grid->count() / 2;
    grid->addWidget(new ToneLabel(to_qt(label), Tone::muted), row, 0, Qt::AlignTop);
    grid->addWidget(value, row, 1);
  };
  std::vector<lab::LabelledText> figures = lab::describe_figures(run);
  std::ranges::move(lab::describe_launches(run), std::back_inserter(figures));
  for (const auto& [label, text] : figures) {
    add(label, text, label.empty() ? std::optional(Tone::muted) : std::nullopt);
  }
  for (const auto& [label, text] : describe(assess(run))) {
    add(label, text, label == "note" ? Tone::muted : Tone::warning);
  }
  return lines;
}

}  // namespace

TimingView::TimingView()
    : cold_(make_choice("cold", "Cold cache", "Empty the device's caches before each launch.")),
      restore_(make_choice("restore", "Restore inputs",
                           "Give the buffers their first contents back before each launch. "
                           "Otherwise that is done only if the work depends on them.")),
      energy_(make_choice("energy", "Measure energy",
                          "Where the device has a sensor, this makes a run last about 1.5 s.")),
      plot_(new Plot),
      column_(new QVBoxLayout) {
  energy_->setChecked(true);
  plot_->setAccessibleName("Distribution of the time of a launch");
  auto* choices = new QHBoxLayout;
  choices->addWidget(new ToneLabel("Next run:", Tone::muted));
  for (QCheckBox* box : {cold_, restore_, energy_}) choices->addWidget(box);
  choices->addStretch();
  column_->addLayout(choices);
  column_->addWidget(plot_, 1);
  auto* page = new QWidget;
  page->setLayout(column_);
  setWidget(page);
  page->setAutoFillBackground(false);
  viewport()->setAutoFillBackground(false);
  setWidgetResizable(true);
  setFrameShape(QFrame::NoFrame);
  clear();
}

void TimingView::clear() {
  plot_->show_hint("Press Run to measure the time and energy of a launch.");
  show_lines(nullptr);
}

void TimingView::show_run(const lab::Run& run) {
  if (!run.measurement) {
    plot_->show_hint(run.status == lab::RunStatus::ok
                         ? "That run was not measured. Press Run to measure."
                         : "That run ended before it was measured.");
    return show_lines(nullptr);
  }
  plot_->show_figure(distribution_figure(run.measurement->time));
  show_lines(make_lines(run));
}

void TimingView::show_lines(QWidget* lines) {
  delete std::exchange(lines_, lines);
  if (lines != nullptr) column_->addWidget(lines);
}

void TimingView::apply_choices(lab::MeasureOptions& options) const {
  options.conditions = {cold_->isChecked(), restore_->isChecked()};
  if (!energy_->isChecked()) options.energy_window.reset();
}

}  // namespace wattlab::ui
