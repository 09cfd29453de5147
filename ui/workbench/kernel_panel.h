#pragma once

#include <QTimer>
#include <QWidget>

#include "core/experiment/experiment.h"
#include "ui/common/jobs.h"
#include "ui/editor/code_editor.h"
#include "ui/workbench/entry_follower.h"
#include "ui/workbench/panes.h"
#include "ui/workbench/workspace.h"

class QHBoxLayout;
class QSplitter;

namespace wattlab::ui {

class ArgumentsView;
class FindBar;
class KernelDocument;
class ListingView;
class NoticeBar;
class OutputView;
class RunSummary;
class ToneLabel;
class VariantChooser;
struct DocumentContents;
struct SummaryLine;

enum class RunMode { measure, sanitize, profile };

/// The frame that the PTX, MIL and MLIR panels share: a source and its experiment, and what came of
/// running them.
class KernelPanel : public QWidget {
  Q_OBJECT

 public:
  explicit KernelPanel(Workspace& workspace);
  ~KernelPanel() override;

  /// Opens an experiment or a bare source. After a failure the panel is as it was.
  Status open(const fs::path& path);
  void open(DocumentContents contents);
  /// Names those of a restored run's files that are no longer what they were.
  void tell_of_changes(std::vector<lab::JobFile> files);
  KernelDocument& document() const { return *document_; }
  bool source_modified() const;
  bool experiment_modified() const;
  /// Takes what is being typed in a cell of the arguments, as pressing Enter would.
  void commit_edit();

  Workspace& workspace() const { return workspace_; }
  CodeEditor* editor() const { return editor_; }
  /// With all its variants.
  const lab::Experiment& experiment() const;
  /// With the chosen variant applied, as it is shown and run.
  const lab::Experiment& chosen() const;
  /// The text as it is in the editor.
  Source source() const;
  /// Replaces those of `chosen`.
  void set_params(const lab::Params& params);
  void set_mlir(const lab::MlirSpec& mlir);
  /// Brings the editor to the front and gives it the focus.
  void show_text();
  FindBar* find_bar() const { return find_bar_; }
  virtual void find();
  /// For news about this document.
  NoticeBar* notice() const { return notice_; }

  std::string device() const { return device_for(chosen().language); }
  void choose_device(std::string id) { chosen_device_ = std::move(id); }

  /// A job for the panel as it is now.
  lab::Job make_job(lab::Task task);
  /// The same for any of the variants, with the unsaved text of its source.
  lab::Job make_job(lab::Task task, std::string_view variant);
  lab::Job make_run(RunMode mode);
  void run(RunMode mode = RunMode::measure);
  RunMode last_mode() const { return last_mode_; }
  /// Runs in the last mode, in place of any run that is under way.
  void run_again();
  bool has_run() const { return run_id_ != 0; }
  /// Performs a run or a test, and shows it.
  void start(lab::Job job);
  /// Shows the page with that title and has it start its work, as Sweep and Compare do.
  void start_page(const QString& title);
  void stop();
  bool busy() const { return runs_.busy(); }
  /// A sweep or a comparison is not a run of the panel's own, but Stop ends it too.
  void set_sweeping(bool sweeping, const lab::Run* fastest = nullptr);
  void set_comparing(bool comparing);
  bool can_stop() const { return busy() || sweeping_ || comparing_; }

  /// Text, Summary, Arguments, Output and Code are there from the start.
  Panes& panes() const { return *panes_; }
  RunSummary& summary() const { return *summary_; }
  /// The editor is this splitter's first widget.
  QSplitter* editor_splitter() const { return editor_splitter_; }
  /// Adds a button above the editor.
  void add_tool(QAction* action);

 signals:
  void opened();
  /// The editor has another variant's source.
  void source_switched();
  /// The text or the experiment has been edited or saved.
  void changed();
  /// The answer to the check that follows each opening and each pause in typing.
  void checked(const wattlab::lab::Run& check);
  /// Lets a direct connection add to each job before it starts.
  void preparing(wattlab::lab::Job& job);
  void busy_changed(bool busy);
  /// The user pressed Stop.
  void stop_requested();
  void start_requested(const QWidget* page);
  void ran(const wattlab::lab::Job& job, const wattlab::lab::Run& run);

 protected:
  /// Goes to where a problem is.
  virtual void show_place(Position position);
  void showEvent(QShowEvent* event) override;
  void hideEvent(QHideEvent* event) override;
  void closeEvent(QCloseEvent* event) override;

 private:
  struct Findings {
    int revision = -1;
    Diagnostics all;
  };

  std::string device_for(lab::Language language) const;
  void lay_out();
  void follow_document();
  void start_over();
  void show_variant(bool has_another_source);
  void note_arguments_edit();
  void note_change();
  void refresh_title();
  void follow_finding(const SummaryLine& finding);

  // In panel_checks.cpp.
  void check();
  void show_check(const lab::Run& check);
  /// In place of a check, for a source that is never checked unasked.
  void learn_from(const lab::Run& run);
  void follow_signature(const lab::Run& check);
  void show_diagnostics();
  bool is_in_editor(const Location& location) const;

  // In panel_runs.cpp and panel_offers.cpp.
  void follow_runs();
  void abandon_run();
  void show_answer(const lab::Run& run);
  void finish_run(const lab::Run& run);
  void offer_more_time(const lab::Run& run);
  void offer_tolerances(const lab::Run& run);

  Workspace& workspace_;
  bool sweeping_ = false;
  bool comparing_ = false;
  RunMode last_mode_ = RunMode::measure;
  std::string chosen_device_;
  EntryFollower follower_;

  CodeEditor* editor_;
  std::unique_ptr<KernelDocument> document_;
  FindBar* find_bar_;
  NoticeBar* notice_;
  NoticeBar* disk_notice_;
  ToneLabel* title_;
  VariantChooser* variants_;
  QHBoxLayout* tools_ = nullptr;
  Panes* panes_;
  QSplitter* editor_splitter_;
  RunSummary* summary_;
  ArgumentsView* arguments_;
  OutputView* output_;
  ListingView* listings_;

  QTimer typing_pause_;
  /// Counts openings and edits, so that an answer for an older state is known as such.
  int revision_ = 0;
  int checked_revision_ = -1;
  int run_revision_ = -1;
  Findings from_check_;
  Findings from_run_;
  JobTracker checks_;
  JobTracker runs_;
  Background hashing_;
  lab::Job running_;
  Workspace::RunId run_id_ = 0;
  bool answer_shown_ = false;
};

}  // namespace wattlab::ui
