#include "ui/session/study_pages.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>

#include "core/base/text.h"
#include "ui/common/widgets.h"
#include "ui/monitor/time_text.h"
#include "ui/runs/comparison_pictures.h"
#include "ui/runs/figures.h"
#include "ui/runs/plot.h"
#include "ui/runs/sweep_pictures.h"

namespace wattlab::ui {
namespace {

QComboBox* make_chooser(const QString& name) {
  auto* chooser = new QComboBox;
  chooser->setAccessibleName(name);
  chooser->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  chooser->setMinimumContentsLength(40);
  return chooser;
}

}  // namespace

SweepsPage::SweepsPage()
    : pictures_(new SweepPictures("Click to restore it.")), chooser_(make_chooser("Sweep")) {
  auto* button = new QPushButton("Restore");
  button->setToolTip("Put this sweep's source and experiment back in its panel");
  pictures_->head().addWidget(chooser_);
  pictures_->head().addWidget(button);
  pictures_->head().addStretch();
  (new QVBoxLayout(this))->addWidget(pictures_);
  connect(chooser_, &QComboBox::currentIndexChanged, this, &SweepsPage::show_chosen);
  connect(button, &QPushButton::clicked, this, [this] { restore({}); });
  connect(pictures_, &SweepPictures::picked, this,
          [this](int point) { restore(pictures_->model().sweep().points.at(point).params); });
}

void SweepsPage::show_session(std::shared_ptr<const session::Session> session) {
  session_ = std::move(session);
  for (int i = 0; i < std::ssize(session_->sweeps); ++i) {
    const session::StoredSweep& stored = session_->sweeps[i];
    const QString title =
        to_qt(fmt::format("{}. {} on {}, {}", i + 1, stored.name, stored.sweep.device.id,
                          counted(stored.sweep.points.size(), "point")));
    if (i == chooser_->count()) chooser_->addItem(title);
    if (title == chooser_->itemText(i)) continue;
    // It is being recorded, and has grown.
    chooser_->setItemText(i, title);
    if (i == chooser_->currentIndex()) show_chosen();
  }
}

void SweepsPage::show_chosen() {
  if (chooser_->currentIndex() >= std::ssize(session_->sweeps)) return;
  pictures_->model().reset(session_->sweeps[chooser_->currentIndex()].sweep);
  pictures_->refresh("The sweep ended before its first point.");
}

void SweepsPage::restore(const lab::Params& point) {
  if (chooser_->currentIndex() >= std::ssize(session_->sweeps)) return;
  lab::Job job = session_->sweeps[chooser_->currentIndex()].job;
  for (const auto& [name, value] : point) job.experiment.params[name] = value;
  emit restore_requested(job);
}

ComparisonsPage::ComparisonsPage()
    : pictures_(new ComparisonPictures), chooser_(make_chooser("Comparison")) {
  pictures_->head().addWidget(chooser_);
  pictures_->head().addStretch();
  (new QVBoxLayout(this))->addWidget(pictures_);
  connect(chooser_, &QComboBox::currentIndexChanged, this, [this](int index) {
    if (index >= std::ssize(session_->comparisons)) return;
    pictures_->show_comparison(session_->comparisons[index].comparison);
  });
}

void ComparisonsPage::show_session(std::shared_ptr<const session::Session> session) {
  session_ = std::move(session);
  for (int i = chooser_->count(); i < std::ssize(session_->comparisons); ++i) {
    const session::StoredComparison& stored = session_->comparisons[i];
    chooser_->addItem(clock_text(stored.time.begin, "HH:mm:ss  ") +
                      to_qt(stored.comparison.title()));
  }
}

RooflinePage::RooflinePage()
    : chooser_(make_chooser("Device")), plot_(new Plot), caption_(new ToneLabel) {
  plot_->setAccessibleName("Roofline");
  plot_->set_explainer([this](int id) { return names_.value(id); });
  caption_->setWordWrap(true);
  auto* column = new QVBoxLayout(this);
  column->addWidget(chooser_, 0, Qt::AlignLeft);
  column->addWidget(plot_, 1);
  column->addWidget(caption_);
  connect(chooser_, &QComboBox::currentIndexChanged, this, &RooflinePage::show_chosen);
}

void RooflinePage::show_session(std::shared_ptr<const session::Session> session) {
  session_ = std::move(session);
  for (int i = chooser_->count(); i < std::ssize(session_->roofs); ++i) {
    chooser_->addItem(to_qt(session_->roofs[i].device + ": " + session_->roofs[i].device_name));
  }
  if (std::exchange(runs_shown_, session_->runs.size()) != session_->runs.size()) show_chosen();
}

void RooflinePage::show_chosen() {
  if (chooser_->currentIndex() >= std::ssize(session_->roofs)) return;
  const lab::Roofline& roofs = session_->roofs[chooser_->currentIndex()];
  std::vector<lab::Placement> placed;
  names_.clear();
  for (const session::StoredRun& stored : session_->runs) {
    const std::optional<lab::Placement> placement = lab::place(stored.run);
    if (!placement || stored.run.device != roofs.device) continue;
    placed.push_back(*placement);
    names_ << to_qt(fmt::format("#{} {}: {}", stored.number, stored.name,
                                describe_placement(*placement, roofs)));
  }
  plot_->show_figure(with_latest_run_marked(roofline_figure(roofs, placed)));
  std::string text = fmt::format(
      "{} and {} of {} arithmetic, measured on {}.", format_si(roofs.bytes_per_second, "B/s"),
      format_si(roofs.operations_per_second, "FLOP/s"), roofs.arithmetic, roofs.measured_on);
  if (!roofs.warning.empty()) text += " The measured peaks may be too low: " + roofs.warning + '.';
  if (placed.empty()) text += " No run on this device has known operations and bytes.";
  caption_->setText(to_qt(text));
}

}  // namespace wattlab::ui
