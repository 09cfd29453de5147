#include "ui/workbench/kernel_panel.h"

#include <QSplitter>

#include "core/experiment/experiment.h"
#include "ui/common/widgets.h"
#include "ui/editor/find_bar.h"
#include "ui/workbench/arguments_view.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/listing_view.h"
#include "ui/workbench/notice_bar.h"
#include "ui/workbench/output_view.h"
#include "ui/workbench/run_summary.h"
#include "ui/workbench/source_syntax.h"
#include "ui/workbench/variant_chooser.h"

namespace wattlab::ui {

KernelPanel::KernelPanel(Workspace& workspace)
    : workspace_(workspace),
      editor_(new CodeEditor),
      document_(std::make_unique<KernelDocument>(*editor_)),
      find_bar_(new FindBar(editor_)),
      notice_(new NoticeBar("notice")),
      disk_notice_(new NoticeBar("disk_notice")),
      title_(new ToneLabel),
      variants_(new VariantChooser(*document_, *notice_)),
      panes_(new Panes),
      editor_splitter_(new QSplitter),
      summary_(new RunSummary),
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
  connect(summary_, &RunSummary::chosen, this, &KernelPanel::follow_finding);
  connect(this, &KernelPanel::busy_changed, output_, &OutputView::set_measuring);
  connect(&checks_, &JobTracker::finished, this, &KernelPanel::show_check);
  follow_runs();
}

// These two refer to the document, which goes before QWidget deletes its children.
KernelPanel::~KernelPanel() {
  panes_->blockSignals(true);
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
    if (!busy()) summary_->mark_outdated();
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
  summary_->show_ready(to_qt(experiment().description));
  output_->show_run({});
  listings_->show_report({});
  summary_->show_diagnostics({});
  summary_->show_checked_facts({});
  emit opened();
  if (isVisible()) check();
}

void KernelPanel::show_variant(bool has_another_source) {
  follower_ = {};
  arguments_->reload({});
  if (has_another_source) {
    editor_->set_syntax(syntax_of(chosen().language));
    summary_->show_diagnostics({});
    emit source_switched();
  }
  if (!busy()) summary_->mark_outdated();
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
  panes_->bring_forward(editor_splitter_->parentWidget());
  editor_->setFocus();
}

void KernelPanel::show_place(Position position) {
  show_text();
  editor_->go_to(position);
}

void KernelPanel::follow_finding(const SummaryLine& finding) {
  const Location& location = finding.diagnostic.location;
  const bool is_in_experiment = !location.file.empty() && location.file == experiment().path;
  const QString page = is_in_experiment ? "Arguments" : finding.page;
  start_page(page);
  if (is_in_editor(location)) show_place(location.position);
}

void KernelPanel::find() {
  show_text();
  find_bar_->open();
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

}  // namespace wattlab::ui
