#include "ui/workbench/kernel_panel.h"

#include <QSplitter>
#include <QTabWidget>

#include "core/backend/devices.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "ui/common/widgets.h"
#include "ui/editor/find_bar.h"
#include "ui/workbench/arguments_view.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/listing_view.h"
#include "ui/workbench/notice_bar.h"
#include "ui/workbench/output_view.h"
#include "ui/workbench/problem_list.h"
#include "ui/workbench/source_syntax.h"
#include "ui/workbench/variant_chooser.h"
#include "ui/workbench/variants.h"
#include "ui/workbench/verdict_bar.h"

namespace wattlab::ui {
namespace {

/// Converters call every model the same, so its folder has to tell them apart.
QString label_of(const lab::Experiment& experiment) {
  const fs::path source = experiment.source;
  const QString folder = file_name(source.parent_path());
  return (source.stem() == "model" && !folder.isEmpty() ? folder + '/' : "") + file_name(source) +
         (experiment.variant.empty() ? "" : ": " + to_qt(experiment.variant));
}

}  // namespace

KernelPanel::KernelPanel(Workspace& workspace)
    : workspace_(workspace),
      editor_(new CodeEditor),
      document_(std::make_unique<KernelDocument>(*editor_)),
      find_bar_(new FindBar(editor_)),
      notice_(new NoticeBar("notice")),
      disk_notice_(new NoticeBar("disk_notice")),
      title_(new ToneLabel),
      variants_(new VariantChooser(*document_, *notice_)),
      halves_(new QSplitter),
      editor_splitter_(new QSplitter),
      source_tabs_(new QTabWidget),
      problems_(new ProblemList),
      verdict_(new VerdictBar),
      result_tabs_(new QTabWidget),
      arguments_(new ArgumentsView(document_->chosen(), document_->experiment())),
      output_(new OutputView),
      listings_(new ListingView),
      checks_(workspace.lab()),
      runs_(workspace.lab()) {
  lay_out();
  typing_pause_.setSingleShot(true);
  typing_pause_.setInterval(std::chrono::milliseconds(250));
  connect(&typing_pause_, &QTimer::timeout, this, &KernelPanel::check);
  follow_document();
  connect(arguments_, &ArgumentsView::edited, this, &KernelPanel::note_arguments_edit);
  connect(arguments_, &ArgumentsView::params_changed, this, &KernelPanel::set_params);
  connect(problems_, &ProblemList::chosen, this, [this](const Location& location) {
    is_in_editor(location) ? show_place(location.position)
                           : result_tabs_->setCurrentWidget(arguments_);
  });
  connect(this, &KernelPanel::busy_changed, output_, &OutputView::set_measuring);
  connect(&checks_, &JobTracker::finished, this, &KernelPanel::show_check);
  connect(&runs_, &JobTracker::resolved, this, [this](const std::vector<lab::JobFile>& files) {
    running_.files = files;
    document_->watch_also(lab::paths_of(files));
  });
  connect(&runs_, &JobTracker::progressed, verdict_, &VerdictBar::show_progress);
  connect(&runs_, &JobTracker::answered, this, [this](const lab::Run& run) {
    verdict_->show_run(run, false);
    show_answer(run);
  });
  connect(&runs_, &JobTracker::finished, this, &KernelPanel::finish_run);
}

// These two refer to the document, which goes before QWidget deletes its children.
KernelPanel::~KernelPanel() {
  result_tabs_->blockSignals(true);
  arguments_->disconnect(this);
  delete variants_;
  delete arguments_;
}

void KernelPanel::follow_document() {
  KernelDocument* document = document_.get();
  connect(document, &KernelDocument::replaced, this, &KernelPanel::start_over);
  connect(document, &KernelDocument::variant_chosen, this, &KernelPanel::show_variant);
  connect(document, &KernelDocument::changed, this, [this] {
    arguments_->show_run({});
    if (!busy()) verdict_->mark_outdated();
    note_change();
  });
  connect(document, &KernelDocument::saved, this, &KernelPanel::note_change);
  connect(document, &KernelDocument::state_changed, this, &KernelPanel::refresh_title);
  connect(document, &KernelDocument::in_step, disk_notice_, &QWidget::hide);
  connect(document, &KernelDocument::troubled, this,
          [this](const QString& reason) { disk_notice_->tell(reason, Tone::bad); });
  connect(document, &KernelDocument::conflicted, this, [this, document](const QString& name) {
    disk_notice_->tell(QString("%1 changed on disk, and you have unsaved edits.").arg(name),
                       Tone::warning,
                       {{"Re&load", [document] { document->reload(); }},
                        {"&Keep mine", [document] { document->keep_edits(); }}});
  });
}

Status KernelPanel::open(const fs::path& path) {
  open(TRY(read_document(path)));
  return {};
}

void KernelPanel::open(DocumentContents contents) {
  notice_->hide();
  hashing_.cancel();
  document_->open(std::move(contents));
}

void KernelPanel::start_over() {
  abandon_run();
  follower_ = {};
  ++revision_;
  editor_->set_syntax(syntax_of(chosen().language));
  arguments_->reload({});
  verdict_->show_ready(to_qt(experiment().description));
  output_->show_run({});
  listings_->show_report({});
  listings_->show_checked_facts({});
  problems_->show_diagnostics({});
  result_tabs_->setCurrentWidget(arguments_);
  emit opened();
  if (isVisible()) check();
}

void KernelPanel::show_variant(bool has_another_source) {
  follower_ = {};
  arguments_->reload({});
  if (has_another_source) {
    editor_->set_syntax(syntax_of(chosen().language));
    problems_->show_diagnostics({});
    emit source_switched();
  }
  if (!busy()) verdict_->mark_outdated();
  note_change();
}

void KernelPanel::note_arguments_edit() {
  document_->fold_chosen();
  document_->note_experiment_edit();
}

const lab::Experiment& KernelPanel::chosen() const { return document_->chosen(); }
const lab::Experiment& KernelPanel::experiment() const { return document_->experiment(); }
bool KernelPanel::source_modified() const { return document_->source_modified(); }
bool KernelPanel::experiment_modified() const { return document_->experiment_modified(); }
void KernelPanel::commit_edit() { arguments_->commit_edit(); }

void KernelPanel::set_comparing(bool comparing) {
  if (std::exchange(comparing_, comparing) != comparing) emit busy_changed(busy());
}

void KernelPanel::set_sweeping(bool sweeping) {
  if (std::exchange(sweeping_, sweeping) == sweeping) return;
  if (!has_run()) verdict_->show_sweep(sweeping);
  emit busy_changed(busy());
}

Source KernelPanel::source() const { return {chosen().source, std::string(editor_->code())}; }

void KernelPanel::set_params(const lab::Params& params) {
  document_->chosen().params = params;
  document_->fold_chosen();
  arguments_->reload(follower_.declarations());
  document_->note_experiment_edit();
}

void KernelPanel::set_mlir(const lab::MlirSpec& mlir) {
  document_->experiment().mlir = mlir;
  document_->note_experiment_edit();
}

void KernelPanel::show_text() {
  source_tabs_->setCurrentWidget(editor_splitter_->parentWidget());
  editor_->setFocus();
}

void KernelPanel::show_place(Position position) {
  show_text();
  editor_->go_to(position);
}

void KernelPanel::find() {
  show_text();
  find_bar_->open();
}

std::string KernelPanel::device_for(lab::Language language) const {
  return lab::can_run(chosen_device_, language) && workspace_.offers(chosen_device_)
             ? chosen_device_
             : workspace_.best_device(language);
}

void KernelPanel::note_change() {
  ++revision_;
  typing_pause_.start();
  emit changed();
}

void KernelPanel::refresh_title() {
  QString title = file_name(chosen().source) + (source_modified() ? " •" : "");
  if (!experiment().path.empty()) {
    title += "   with " + file_name(experiment().path) + (experiment_modified() ? " •" : "");
  }
  title_->setText(title);
  title_->setToolTip(plain_tooltip(to_qt(chosen().source)));
}

void KernelPanel::showEvent(QShowEvent* /*event*/) {
  document_->set_watched(true);
  check();
}

void KernelPanel::hideEvent(QHideEvent* /*event*/) { document_->set_watched(false); }
void KernelPanel::closeEvent(QCloseEvent* /*event*/) { abandon_run(); }

lab::Job KernelPanel::make_job(lab::Task task) {
  return make_job(task, std::string(chosen().variant));
}

lab::Job KernelPanel::make_job(lab::Task task, std::string_view variant) {
  if (task != lab::Task::check) commit_edit();
  lab::Job job{
      .task = task, .experiment = with_variant(experiment(), variant), .keep_outputs = true};
  job.device = device_for(job.experiment.language);
  const bool packaged = lab::is_packaged_model(job.experiment.source);
  if (const SourceSetAside* edited = document_->find_set_aside(job.experiment.source)) {
    job.text = edited->file.text;
  } else if (is_same_file(job.experiment.source, chosen().source) &&
             (!packaged || source_modified())) {
    job.text = editor_->code();
  }
  job.options.listings = task == lab::Task::run || (packaged && editor_->length() == 0);
  // Without a path, a check reads the source alone and builds no arguments.
  if (task == lab::Task::check) job.experiment.path.clear();
  emit preparing(job);
  return job;
}

void KernelPanel::check() {
  // Cancelling would cost the warm runner, so a check in flight is left to finish.
  if (checks_.busy() || checked_revision_ == revision_ || chosen().source.empty()) return;
  checked_revision_ = revision_;
  if (info_of(chosen().language).is_unconfined) {
    return show_check(
        {.report = {{{{chosen().source},
                      Severity::note,
                      "this file is a program, so it is checked only when it is run"}}}});
  }
  checks_.start(make_job(lab::Task::check));
}

void KernelPanel::show_check(const lab::Run& answer) {
  if (checked_revision_ != revision_) {
    if (!typing_pause_.isActive()) check();
    return;
  }
  const auto& listings = answer.report.listings;
  const auto model_text = std::ranges::find(listings, "MIL", &Listing::title);
  if (model_text != listings.end() && editor_->length() == 0 && !source_modified()) {
    editor_->set_code(model_text->text);
  }
  follow_signature(answer);
  listings_->show_checked_facts(answer.report.facts);
  from_check_ = {revision_, answer.report.diagnostics};
  show_diagnostics();
  emit checked(answer);
}

void KernelPanel::learn_from(const lab::Run& run) {
  follow_signature(run);
  if (run.status != lab::RunStatus::error || run.configurations.empty()) return;
  // Constants that have no value then get a field each.
  lab::Params params = chosen().params;
  params.insert(run.configurations.front().begin(), run.configurations.front().end());
  if (params != chosen().params) set_params(params);
}

void KernelPanel::follow_signature(const lab::Run& check) {
  const bool is_an_edit = follower_.entry() && !experiment().path.empty();
  const std::string before = is_an_edit ? lab::format_experiment(chosen(), {}) : "";
  const bool had_a_block = !chosen().block.empty();
  if (!follower_.follow(document_->chosen(),
                        {check.entries, check.default_entry, {}, check.variables}))
    return;
  document_->fold_chosen();
  const bool guessed_the_launch = !had_a_block && !chosen().block.empty();
  if (guessed_the_launch) {
    arguments_->reload(follower_.declarations());
  } else {
    arguments_->show_declarations(follower_.declarations());
  }
  if (is_an_edit && before != lab::format_experiment(chosen(), {})) {
    document_->note_followed_edit();
  }
}

lab::Job KernelPanel::make_run(RunMode mode) {
  lab::Job job = make_job(lab::Task::run);
  job.options.sanitize = mode == RunMode::sanitize;
  job.options.profile = mode == RunMode::profile;
  if (mode != RunMode::measure) job.device = lab::cpu_device;
  return job;
}

void KernelPanel::run(RunMode mode) {
  last_mode_ = mode;
  start(make_run(mode));
}

void KernelPanel::run_again() {
  abandon_run();
  run(last_mode_);
}

void KernelPanel::abandon_run() {
  if (!busy()) return;
  runs_.cancel();
  finish_run({.status = lab::RunStatus::cancelled, .finished = Clock::now()});
}

void KernelPanel::start(lab::Job job) {
  if (busy()) return;
  running_ = std::move(job);
  run_revision_ = revision_;
  answer_shown_ = false;
  run_id_ = workspace_.announce_run(label_of(running_.experiment));
  verdict_->show_started();
  runs_.start(running_);
  emit busy_changed(true);
}

void KernelPanel::stop() {
  runs_.stop();
  emit stop_requested();
}

void KernelPanel::show_answer(const lab::Run& run) {
  answer_shown_ = true;
  output_->show_run(run);
  listings_->show_report(run.report);
  const bool has_output = !run.outputs.empty() || !run.printed.empty();
  if (has_output && result_tabs_->currentWidget() == arguments_ &&
      !arguments_->isAncestorOf(focusWidget())) {
    result_tabs_->setCurrentWidget(output_);
  }
}

void KernelPanel::finish_run(const lab::Run& run) {
  if (!answer_shown_) show_answer(run);
  verdict_->show_run(run, true);
  if (run_revision_ != revision_) {
    verdict_->mark_outdated();
  } else if (run.status != lab::RunStatus::cancelled) {
    Diagnostics all = run.report.diagnostics;
    for (const lab::TestOutcome& test : run.tests) {
      if (!test.passed) std::ranges::copy(test.diagnostics, std::back_inserter(all));
    }
    from_run_ = {revision_, std::move(all)};
    show_diagnostics();
    if (info_of(chosen().language).is_unconfined) learn_from(run);
    arguments_->show_run(run);
    if (run.status == lab::RunStatus::timeout) offer_more_time(run);
    if (run.status == lab::RunStatus::mismatch) offer_tolerances(run);
  }
  emit workspace_.run_finished(run_id_, running_, run);
  emit ran(running_, run);
  emit busy_changed(false);
}

bool KernelPanel::is_in_editor(const Location& location) const {
  // A compiled model's text is a file inside its folder.
  return location.position.line > 0 && (location.file == chosen().source ||
                                        fs::path(location.file).parent_path() == chosen().source);
}

void KernelPanel::show_diagnostics() {
  const bool ran_this = from_run_.revision == revision_;
  Diagnostics diagnostics = ran_this ? from_run_.all : Diagnostics();
  if (from_check_.revision == revision_) {
    // A run has the last word on errors, but warns only of its own device.
    const auto is_news = [&](const Diagnostic& found) {
      if (ran_this && info_of(chosen().language).is_unconfined) return false;
      return !ran_this ||
             (found.severity != Severity::error && std::ranges::count(from_run_.all, found) == 0);
    };
    std::ranges::copy_if(from_check_.all, std::back_inserter(diagnostics), is_news);
  }
  Diagnostics own;
  std::ranges::copy_if(diagnostics, std::back_inserter(own),
                       [this](const Diagnostic& d) { return is_in_editor(d.location); });
  editor_->set_diagnostics(own);
  problems_->show_diagnostics(diagnostics);
}

}  // namespace wattlab::ui
