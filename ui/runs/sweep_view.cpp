#include "ui/runs/sweep_view.h"

#include <fmt/ranges.h>

#include <QBoxLayout>
#include <QCheckBox>
#include <QLineEdit>
#include <QProgressBar>
#include <QPushButton>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/lab/lab.h"
#include "core/session/recorder.h"
#include "ui/common/widgets.h"
#include "ui/runs/sweep_pictures.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

/// "threads = 64, 128; each = 1, 4".
std::string format_axes(std::span<const lab::SweepAxis> axes) {
  std::vector<std::string> parts;
  for (const auto& [param, values] : axes) {
    std::vector<std::string> texts(values.size());
    std::ranges::transform(values, texts.begin(),
                           [](auto& value) { return lab::to_string(value); });
    parts.push_back(fmt::format("{} = {}", param, fmt::join(texts, ", ")));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

Result<std::vector<lab::SweepAxis>> parse_axes(std::string_view text,
                                               const lab::Experiment& experiment) {
  std::vector<lab::SweepAxis> axes;
  for (const std::string_view part : split(text, ';')) {
    if (trim(part).empty()) continue;
    const std::size_t equals = part.find('=');
    if (equals == part.npos) return fail("write '{}' as NAME = VALUE, VALUE…", trim(part));
    const std::string name(trim(part.substr(0, equals)));
    if (std::ranges::count(axes, name, &lab::SweepAxis::param) > 0)
      return fail("{} is there twice", name);
    lab::SweepAxis& axis = axes.emplace_back(lab::SweepAxis{name});
    for (const std::string_view value : split(part.substr(equals + 1), ',')) {
      if (trim(value).empty()) continue;
      lab::Experiment trial{.path = experiment.location().file, .params = experiment.params};
      TRY(lab::set_param(trial, fmt::format("{}={}", name, trim(value))));
      axis.values.push_back(trial.params.at(name));
    }
    if (axis.values.empty()) return fail("{} has no values", name);
  }
  return axes;
}

}  // namespace

SweepView::SweepView(KernelPanel& panel)
    : panel_(panel),
      pictures_(new SweepPictures("Click to load it.")),
      values_(new QLineEdit),
      once_(new QCheckBox("Once")),
      sanitize_(new QCheckBox("Sanitize")),
      start_(new QPushButton),
      start_over_(new QPushButton("Start over")),
      bar_(new QProgressBar),
      status_(new ToneLabel({}, Tone::muted)) {
  lay_out();
  refresh_pause_.setSingleShot(true);
  refresh_pause_.setInterval(std::chrono::milliseconds(200));

  connect(&refresh_pause_, &QTimer::timeout, this, &SweepView::refresh);
  connect(start_, &QPushButton::clicked, this,
          [this] { running_ ? work_.request_stop() : start(false); });
  connect(start_over_, &QPushButton::clicked, this, [this] { start(true); });
  connect(pictures_, &SweepPictures::picked, this, &SweepView::load_point);
  connect(pictures_, &SweepPictures::row_clicked, this, &SweepView::load_point);
  connect(&panel, &KernelPanel::opened, this, &SweepView::forget);
  connect(&panel, &KernelPanel::stop_requested, this, [this] { work_.request_stop(); });
  connect(&panel, &KernelPanel::opened, this, &SweepView::show_values);
  connect(&panel, &KernelPanel::start_requested, this, [this](const QWidget* page) {
    if (page == this) start(false);
  });
  connect(values_, &QLineEdit::editingFinished, this, &SweepView::take_values);
  connect(values_, &QLineEdit::returnPressed, start_, &QPushButton::click);
  // The points so far would belong to another sweep.
  for (QCheckBox* choice : {once_, sanitize_}) {
    connect(choice, &QCheckBox::toggled, this, &SweepView::forget);
  }
  show_values();
  forget();
}

void SweepView::lay_out() {
  start_->setObjectName("start");
  status_->setObjectName("status");
  status_->elide();
  bar_->setTextVisible(false);
  bar_->setFixedSize(90, 8);
  pictures_->head().addWidget(start_);
  pictures_->head().addWidget(start_over_);
  pictures_->head().addWidget(bar_);
  pictures_->head().addWidget(status_, 1);
  auto* column = new QVBoxLayout(this);
  values_->setObjectName("sweep_values");
  values_->setAccessibleName("Values to try");
  once_->setObjectName("sweep_once");
  once_->setToolTip("Launch each point once and check it, but do not measure");
  sanitize_->setObjectName("sweep_sanitize");
  sanitize_->setToolTip(
      "Find bad accesses and races at each point, on the CPU, and do not measure");
  auto* choices = new QHBoxLayout;
  choices->addWidget(values_, 1);
  choices->addWidget(once_);
  choices->addWidget(sanitize_);
  column->addLayout(choices);
  column->addWidget(pictures_);
}

void SweepView::forget() {
  work_.cancel();
  running_ = false;
  status_->clear();
  show_sweep({});
}

void SweepView::show_sweep(lab::Sweep sweep) {
  pictures_->model().reset(std::move(sweep));
  refresh();
}

void SweepView::show_values() {
  const lab::Params& params = panel_.chosen().params;
  const std::string example =
      params.empty() || params.contains("threads") ? "threads" : params.begin()->first;
  values_->setPlaceholderText(
      to_qt(fmt::format("Values to try, such as {} = 64, 128, 256", example)));
  values_->setText(to_qt(format_axes(panel_.experiment().sweep)));
  values_->setCursorPosition(0);
}

bool SweepView::take_values() {
  if (!values_->isModified()) return true;
  auto axes = parse_axes(values_->text().toStdString(), panel_.chosen());
  if (!axes) {
    pictures_->show_failure(to_qt(axes.error().message()));
    return false;
  }
  values_->setModified(false);
  panel_.document().experiment().sweep = std::move(*axes);
  panel_.document().note_experiment_edit();
  forget();
  return true;
}

lab::Job SweepView::make_job() {
  lab::Job job = panel_.make_run(sanitize_->isChecked() ? RunMode::sanitize : RunMode::measure);
  if (once_->isChecked() || sanitize_->isChecked()) job.measure.reset();
  return job;
}

void SweepView::start(bool fresh) {
  if (!take_values()) return;
  if (panel_.experiment().sweep.empty()) {
    values_->setFocus();
    return pictures_->show_failure("Type the values to try first.");
  }
  forget();
  running_ = true;
  refresh();
  work_.start_posting([this, fresh, job = make_job(), lab = panel_.workspace().lab()](
                          const std::stop_token& stop, const Background::Post& post) mutable {
    // A sweep that cannot be planned says so when it is run.
    job = lab::resolve_sweep(job).value_or(job);
    const Instant started = Clock::now();
    const auto progress = [&](const lab::Sweep& sweep, std::optional<Seconds> left) {
      if (session::is_due_for_recording(sweep)) {
        // As far as it has come, in case it comes no further.
        post([this, job, sweep, started] {
          emit panel_.workspace().sweep_ended(job, sweep, started);
        });
      }
      if (left) {
        post([this, point = sweep.points.back()] { pictures_->model().append(point); });
      } else {
        post([this, sweep] { show_sweep(sweep); });
      }
      post([this, left] { show_progress(left); });
    };
    const auto run = [&](const lab::Job& point) { return lab->run(point, {}, stop); };
    auto sweep =
        lab::resolve_device(*lab, job.device, job.experiment.language)
            .and_then([&](const ComputeDevice& device) {
              return lab::run_sweep(job, {.fresh = fresh, .device = device}, run, progress);
            });
    post([this, job, started, sweep = std::move(sweep)]() mutable {
      if (sweep && sweep->points.size() > sweep->resumed) {
        emit panel_.workspace().sweep_ended(job, *sweep, started);
      }
      finish(std::move(sweep));
    });
  });
}

void SweepView::show_progress(std::optional<Seconds> left) {
  const lab::Sweep& sweep = pictures_->model().sweep();
  bar_->setMaximum(static_cast<int>(sweep.planned));
  bar_->setValue(static_cast<int>(sweep.points.size()));
  status_->setText(to_qt(lab::describe_progress(sweep.points.size(), sweep.planned, left)));
  if (!refresh_pause_.isActive()) refresh_pause_.start();
}

void SweepView::finish(Result<lab::Sweep> sweep) {
  running_ = false;
  refresh_pause_.stop();
  if (!sweep) {
    refresh();
    return pictures_->show_failure(to_qt(sweep.error().message()));
  }
  status_->setText(to_qt(lab::describe_progress(sweep->points.size(), sweep->planned, {}) +
                         (sweep->is_complete() ? "; click one to load it" : "")));
  show_sweep(std::move(*sweep));
}

void SweepView::load_point(int index) {
  const lab::Sweep& sweep = pictures_->model().sweep();
  lab::Params params = panel_.chosen().params;
  for (const auto& [name, value] : swept_params(sweep.points[index], sweep.axes))
    params[name] = value;
  if (params != panel_.chosen().params) panel_.set_params(params);
  status_->setText(to_qt("Loaded " + label_of(sweep.points[index], sweep.axes)));
}

void SweepView::refresh() {
  const lab::Sweep& sweep = pictures_->model().sweep();
  const bool resumable = !running_ && !sweep.points.empty() && !sweep.is_complete();
  start_->setText(running_ ? "Stop" : (resumable ? "Resume" : "Start sweep"));
  start_over_->setVisible(resumable);
  for (QWidget* choice : std::array<QWidget*, 3>{values_, once_, sanitize_})
    choice->setEnabled(!running_);
  bar_->setVisible(running_);
  pictures_->refresh(running_ ? "Running the first point…"
                              : "A sweep runs, checks and measures each combination of the values "
                                "above. Put a semicolon between parameters.");
  const auto best = pictures_->model().ranking().time.best();
  panel_.set_sweeping(running_, best ? &sweep.points[*best] : nullptr);
}

}  // namespace wattlab::ui
