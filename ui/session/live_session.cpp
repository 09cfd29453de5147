#include "ui/session/live_session.h"

#include <fmt/ranges.h>

#include <QAction>
#include <QDateTime>
#include <QFileDialog>
#include <QInputDialog>
#include <QMessageBox>
#include <QProgressDialog>
#include <QTimer>
#include <algorithm>

#include "core/base/text.h"
#include "core/lab/study/phase_watch.h"
#include "core/session/recorder.h"
#include "core/session/store.h"
#include "core/session/timeline.h"
#include "core/telemetry/sampler.h"
#include "ui/common/saving.h"
#include "ui/common/widgets.h"
#include "ui/runs/runs_tab.h"
#include "ui/workbench/workspace.h"

namespace wattlab::ui {
namespace {

QString stopwatch_text(Seconds elapsed) {
  const auto seconds = static_cast<long>(elapsed.count());
  return to_qt(seconds < 3600 ? fmt::format("{}:{:02}", seconds / 60, seconds % 60)
                              : fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60,
                                            seconds % 60));
}

}  // namespace

/// All but the runs, which their tab holds, and the sampler's readings. A copy is cheap.
struct LiveSession::Events {
  /// False if they are known already.
  bool add(const lab::Roofline& fresh) {
    const bool is_known = std::ranges::any_of(roofs, [&](const lab::Roofline& old) {
      return old.device == fresh.device && old.bytes_per_second == fresh.bytes_per_second;
    });
    if (!is_known) roofs.push_back(fresh);
    return !is_known;
  }

  session::Session to_session(const std::vector<RunRecord>& runs, bool with_earlier_runs) const {
    session::Session all{
        .origin = session::local_origin("the window"), .roofs = roofs, .notes = notes};
    for (const RunRecord& run : runs) {
      if (with_earlier_runs || !run.is_earlier) all.runs.push_back(run.whole());
    }
    std::ranges::sort(all.runs, {}, &session::StoredRun::number);
    for (const auto& [started, sweep] : sweeps) all.sweeps.push_back(*sweep);
    for (const auto& comparison : comparisons) all.comparisons.push_back(*comparison);
    for (const auto& [started, program] : programs) all.programs.push_back(*program);
    return all;
  }

  std::map<Instant, std::shared_ptr<const session::StoredProgram>> programs;
  std::map<Instant, std::shared_ptr<const session::StoredSweep>> sweeps;
  std::map<Instant, telemetry::BandId> sweep_bands;
  std::vector<std::shared_ptr<const session::StoredComparison>> comparisons;
  std::vector<lab::Roofline> roofs;
  std::vector<session::Note> notes;
};

/// The program that is sending its phases.
struct LiveSession::Marking {
  session::PhaseBands bands;
  Instant recorded;
};

LiveSession::LiveSession(Workspace& workspace, RunsTab& runs,
                         std::shared_ptr<telemetry::Sampler> sampler, QWidget* window)
    : QObject(window),
      runs_(runs),
      sampler_(std::move(sampler)),
      window_(window),
      events_(std::make_unique<Events>()) {
  make_actions();
  follow(workspace);
  show_state();
}

LiveSession::~LiveSession() { record_latest_phases(); }

void LiveSession::record_latest_phases() {
  if (recorder_ && !events_->programs.empty()) recorder_->add(*events_->programs.rbegin()->second);
}

void LiveSession::make_actions() {
  record_ = new QAction(this);
  record_->setObjectName("record");
  record_->setCheckable(true);
  connect(record_, &QAction::triggered, this, &LiveSession::toggle_recording);
  note_ = new QAction("Add &note…", this);
  note_->setObjectName("add_note");
  note_->setToolTip("Mark this moment on the timeline");
  connect(note_, &QAction::triggered, this, &LiveSession::ask_for_note);
  save_ = new QAction("&Save session as…", this);
  save_->setObjectName("save_session");
  save_->setToolTip("Keep the readings, runs and notes so far in a file");
  connect(save_, &QAction::triggered, this, [this] {
    ask_for_file("Save session as", [this](const fs::path& path) { save(path); });
  });
  clock_ = new QTimer(this);
  clock_->setInterval(std::chrono::milliseconds(250));
  connect(clock_, &QTimer::timeout, this,
          [this] { *has_failed_ ? stop_recording() : show_state(); });
}

void LiveSession::follow(Workspace& workspace) {
  connect(&workspace, &Workspace::run_finished, this,
          [this](int id, const lab::Job& job, const lab::Run& run) {
            const Instant finished = run.finished == Instant() ? Clock::now() : run.finished;
            const Instant started = run.started == Instant() ? finished : run.started;
            session::StoredRun stored = session::stored_run(
                job, run, {sampler_->timestamp(started), sampler_->timestamp(finished)});
            stored.number = id;
            if (recorder_) recorder_->add(stored);
            runs_.add({std::move(stored)});
          });
  connect(&workspace, &Workspace::run_renamed, this, [this](int id, const QString& name) {
    if (recorder_) recorder_->rename_run(id, name.toStdString());
  });
  connect(&workspace, &Workspace::sweep_ended, this,
          [this](const lab::Job& job, const lab::Sweep& sweep, Instant started) {
            auto& kept = events_->sweeps[started];
            const auto begin = kept ? kept->time.begin : sampler_->timestamp(started);
            kept = std::make_shared<session::StoredSweep>(
                session::stored_sweep(job, sweep, {begin, sampler_->timestamp(Clock::now())}));
            if (recorder_) recorder_->add(*kept);
            has_loose_work_ = !recorder_;
            telemetry::History& history = *sampler_->history();
            const auto [band, is_new] = events_->sweep_bands.try_emplace(started);
            if (is_new) band->second = history.begin_band("sweep of " + kept->name, begin);
            history.end_band(band->second, kept->time.end, true);
          });
  connect(&workspace, &Workspace::comparison_ended, this,
          [this](const std::vector<lab::NamedJob>& jobs, const lab::KernelComparison& comparison,
                 Instant started) {
            const session::TimeRange time{sampler_->timestamp(started),
                                          sampler_->timestamp(Clock::now())};
            events_->comparisons.push_back(std::make_shared<session::StoredComparison>(
                session::stored_comparison(jobs, comparison, time)));
            if (recorder_) recorder_->add(*events_->comparisons.back());
            has_loose_work_ = !recorder_;
            telemetry::History& history = *sampler_->history();
            history.end_band(history.begin_band(comparison.title(), time.begin), time.end,
                             comparison.all_right());
          });
  connect(&workspace, &Workspace::roofs_known, this, [this](const lab::Roofline& roofs) {
    if (events_->add(roofs) && recorder_) recorder_->add(roofs);
  });
}

void LiveSession::listen_for_phases() {
  const auto tell = [this](lab::MarkedProgram program) {
    QMetaObject::invokeMethod(this, [this, program = std::move(program)] { take(program); });
  };
  phase_watch_ = std::make_unique<lab::PhaseWatch>(tell, sampler_->machine().root);
}

void LiveSession::take(const lab::MarkedProgram& program) {
  constexpr std::size_t most_programs = 100;
  // Each time, all of its bands are written again.
  constexpr Seconds recording_period{5};
  const lab::Usage& usage = program.usage;
  if (usage.phases.totals.empty()) return;
  auto& kept = events_->programs[usage.started];
  if (!kept) marking_ = std::make_unique<Marking>();
  const auto begin = kept ? kept->time.begin : sampler_->timestamp(usage.started);
  kept = std::make_shared<session::StoredProgram>(
      session::StoredProgram{.command = {program.name.empty() ? "a program" : program.name},
                             .time = {begin, begin + usage.wall_time},
                             .usage = usage,
                             .only_phases = true});
  marking_->bands.show(*kept, *sampler_->history());
  if (recorder_ && (program.has_ended || elapsed_since(marking_->recorded) > recording_period)) {
    recorder_->add(*kept);
    marking_->recorded = Clock::now();
  }
  if (events_->programs.size() > most_programs) events_->programs.erase(events_->programs.begin());
  emit phases_changed(usage.phases);
}

std::function<session::Session()> LiveSession::snapshot(bool with_earlier_runs) const {
  return [events = *events_, runs = runs_.records(), history = sampler_->history(),
          with_earlier_runs] {
    session::Session all = events.to_session(runs, with_earlier_runs);
    all.devices = session::device_logs(*history);
    return all;
  };
}

void LiveSession::start_recording(const fs::path& path) {
  stop_recording();
  path_ = path;
  has_loose_work_ = false;
  started_ = Clock::now();
  has_failed_ = std::make_shared<std::atomic<bool>>(false);
  recorder_ = std::make_shared<session::Recorder>(
      path, snapshot(), [has_failed = has_failed_](const Failure&) { *has_failed = true; });
  tap_ = sampler_->history()->tap(
      [recorder = recorder_.get()](const telemetry::Tick& tick) { recorder->add(tick); });
  clock_->start();
  show_state();
  emit message("Recording to " + file_name(path) + ", with all that the window already holds.");
}

void LiveSession::stop_recording() {
  if (!recorder_) return;
  tap_.reset();
  record_latest_phases();
  clock_->stop();
  closing_.start(
      [recorder = std::move(recorder_)](const std::stop_token&) { return recorder->finish(); },
      [this, path = path_](const Status& status) { report(path, status); });
  show_state();
}

void LiveSession::add_note(const QString& text) {
  if (text.trimmed().isEmpty()) return;
  const session::Note& note = events_->notes.emplace_back(
      session::Note{sampler_->timestamp(Clock::now()), text.trimmed().toStdString()});
  telemetry::History& history = *sampler_->history();
  history.end_band(history.begin_band(note.text, note.time), note.time, true);
  if (recorder_) recorder_->add(note);
  has_loose_work_ = !recorder_;
}

void LiveSession::save(const fs::path& path, const std::function<void()>& on_success) {
  delete progress_;
  progress_ = new QProgressDialog("Saving the session…", "Cancel", 0, 0, window_);
  progress_->setMinimumDuration(500);
  progress_->setValue(0);
  // Only Cancel stops it: the program waits for a save if the window closes meanwhile.
  std::stop_source cancel;
  connect(progress_, &QProgressDialog::canceled, this,
          [cancel]() mutable { cancel.request_stop(); });
  has_loose_work_ = false;
  save_->setEnabled(false);
  saving_.start([path, take = snapshot(), cancelled = cancel.get_token()](
                    const std::stop_token&) { return session::save(path, take(), cancelled); },
                [this, path, on_success](const Status& status) {
                  delete progress_;
                  save_->setEnabled(true);
                  report(path, status);
                  if (status && on_success) on_success();
                });
}

bool LiveSession::may_close() {
  if (!has_loose_work_) return true;
  std::vector<std::string> held;
  if (!events_->sweeps.empty()) held.push_back(counted(events_->sweeps.size(), "sweep"));
  if (!events_->comparisons.empty())
    held.push_back(counted(events_->comparisons.size(), "comparison"));
  if (!events_->notes.empty()) held.push_back(counted(events_->notes.size(), "note"));
  const auto answer = QMessageBox::warning(
      window_, "Unsaved session",
      to_qt(fmt::format(
          "Save the session before closing?\n\nIt holds {}, with the readings and runs so far.",
          fmt::join(held, " and "))),
      QMessageBox::Save | QMessageBox::Discard | QMessageBox::Cancel, QMessageBox::Save);
  if (answer == QMessageBox::Save) {
    ask_for_file("Save session as",
                 [this](const fs::path& path) { save(path, [this] { window_->close(); }); });
  }
  return answer == QMessageBox::Discard;
}

void LiveSession::ask_for_file(const QString& title,
                               const std::function<void(const fs::path&)>& use) {
  const QString name = QDateTime::currentDateTime().toString("yyyy-MM-dd-HHmmss") + ".wattlab";
  auto* dialog = new QFileDialog(window_, title, to_qt((path_.parent_path() / "").string()) + name,
                                 "Sessions (*.wattlab)");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setDefaultSuffix("wattlab");
  connect(dialog, &QFileDialog::fileSelected, this, [this, use](const QString& file) {
    const fs::path path = file.toStdString();
    if (may_write(window_, {path})) use(path);
  });
  dialog->open();
}

void LiveSession::toggle_recording() {
  show_state();
  if (recorder_) return stop_recording();
  ask_for_file("Record to", [this](const fs::path& path) { start_recording(path); });
}

void LiveSession::ask_for_note() {
  auto* dialog = new QInputDialog(window_);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Add note");
  dialog->setLabelText("A note for this moment, kept with the session:");
  connect(dialog, &QInputDialog::textValueSelected, this, &LiveSession::add_note);
  dialog->open();
}

void LiveSession::show_state() {
  record_->setChecked(is_recording());
  record_->setText(recorder_ ? "Stop &recording " + stopwatch_text(elapsed_since(started_))
                             : "&Record");
  record_->setToolTip(recorder_ ? plain_tooltip("Recording to " + to_qt(path_.string()))
                                : "Keep the readings and runs so far, and all that follow");
}

void LiveSession::report(const fs::path& path, const Status& status) {
  if (status) {
    emit message("The session is in " + file_name(path) + '.');
    emit written(to_qt(path.string()));
    return;
  }
  has_loose_work_ =
      !events_->notes.empty() || !events_->sweeps.empty() || !events_->comparisons.empty();
  const QString text = to_qt(path.string() + ": " + status.error().message());
  emit message(text);
  if (status.error().kind == FailureKind::cancelled) return;
  auto* box = new QMessageBox(
      QMessageBox::Warning, "Session",
      text + ".\n\nThe window still holds everything: save or record it to another place.",
      QMessageBox::Ok, window_);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

}  // namespace wattlab::ui
