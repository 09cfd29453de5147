#pragma once

#include <QObject>
#include <QPointer>
#include <atomic>
#include <functional>
#include <memory>

#include "core/session/session.h"
#include "ui/common/background.h"

class QAction;
class QProgressDialog;
class QTimer;
class QWidget;

namespace wattlab::lab {
class PhaseWatch;
struct MarkedProgram;
}  // namespace wattlab::lab
namespace wattlab::telemetry {
class Sampler;
}
namespace wattlab::session {
class Recorder;
}

namespace wattlab::ui {

class RunsTab;
class Workspace;

/// What has happened in the window, as a session that can be recorded, saved or exported. Make it
/// before the first run. Destroying it closes a recording properly.
class LiveSession : public QObject {
  Q_OBJECT

 public:
  /// Each finished run is added to `runs`. `window` owns this and its dialogs.
  LiveSession(Workspace& workspace, RunsTab& runs, std::shared_ptr<telemetry::Sampler> sampler,
              QWidget* window);
  ~LiveSession() override;

  /// Checkable. Its text shows the time recorded.
  QAction* record_action() const { return record_; }
  QAction* note_action() const { return note_; }
  QAction* save_action() const { return save_; }

  /// Call the result on another thread, for all that the window holds. A run's number is its id.
  std::function<session::Session()> snapshot(bool with_earlier_runs = false) const;

  // What the actions do once their questions are answered. They overwrite.
  /// The file starts with all that the window holds.
  void start_recording(const fs::path& path);
  void stop_recording();
  void add_note(const QString& text);
  void save(const fs::path& path, const std::function<void()>& on_success = {});

  /// From now on, the phases that this user's programs mark are part of the session.
  void listen_for_phases();

  /// Asks first if there are notes that no file holds. After Save it is false, and the window is
  /// closed once the file is written.
  bool may_close();

  bool is_recording() const { return recorder_ != nullptr; }

 signals:
  /// For the status bar. A failure is shown in a box as well.
  void message(const QString& text);
  /// A recording was closed, or a session saved.
  void written(const QString& path);
  void phases_changed(const wattlab::lab::Phases& phases);

 private:
  void make_actions();
  void follow(Workspace& workspace);
  void take(const lab::MarkedProgram& program);
  void record_latest_phases();
  void ask_for_file(const QString& title, const std::function<void(const fs::path&)>& use);
  void toggle_recording();
  void ask_for_note();
  void show_state();
  void report(const fs::path& path, const Status& status);

  RunsTab& runs_;
  std::shared_ptr<telemetry::Sampler> sampler_;
  QWidget* window_;
  QAction* record_ = nullptr;
  QAction* note_ = nullptr;
  QAction* save_ = nullptr;
  QTimer* clock_ = nullptr;
  struct Events;
  std::unique_ptr<Events> events_;
  struct Marking;
  std::unique_ptr<Marking> marking_;

  std::shared_ptr<session::Recorder> recorder_;
  std::shared_ptr<void> tap_;
  /// Set on the recorder's thread.
  std::shared_ptr<std::atomic<bool>> has_failed_;
  bool has_loose_work_ = false;
  fs::path path_;
  Instant started_;
  Background closing_;
  Background saving_;
  QPointer<QProgressDialog> progress_;
  std::unique_ptr<lab::PhaseWatch> phase_watch_;
};

}  // namespace wattlab::ui
