#include "ui/mlir/mlir_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>
#include <QSplitter>

#include "core/kernel/pipeline_listing.h"
#include "ui/common/widgets.h"
#include "ui/data/slow_work.h"
#include "ui/mlir/line_link.h"
#include "ui/mlir/pass_view.h"
#include "ui/mlir/script_pane.h"
#include "ui/workbench/listing_view.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {

MlirPanel::MlirPanel(Workspace& workspace)
    : KernelPanel(workspace),
      pipeline_(new QLineEdit),
      level_(new QComboBox),
      what_ran_(new ToneLabel),
      script_(new ScriptPane(document())) {
  pipeline_->setObjectName("pipeline");
  pipeline_->setAccessibleName("Pass pipeline");
  pipeline_->setPlaceholderText("Default, or your own: cse, canonicalize");
  pipeline_->setToolTip(
      "Your passes run first, in place of the tuning. The plain lowering follows.");
  level_->setObjectName("level");
  level_->setAccessibleName("Optimization level");
  level_->addItems({"-O0 unoptimized", "-O1 plain loops", "-O2 tuned", "-O3 tuned"});
  connect(pipeline_, &QLineEdit::textChanged, this, &MlirPanel::label_levels);
  what_ran_->setObjectName("what_ran");
  what_ran_->setWordWrap(true);
  editor_splitter()->addWidget(script_);
  editor_splitter()->setSizes({5000, 5000});

  auto* comparing = new SlowWork;
  auto* passes = new PassView(*comparing, *editor());
  auto* bar = new QHBoxLayout;
  bar->addWidget(pipeline_, 1);
  bar->addWidget(level_);
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->addLayout(bar);
  column->addWidget(what_ran_);
  column->addWidget(passes, 1);
  column->addWidget(comparing);
  panes().add(page, "Passes");
  show_settings();
  show_pipeline({});

  auto* listings = findChild<ListingView*>();
  auto* link = new LineLink(*editor(), listings->code());
  connect(listings, &ListingView::shown, link, &LineLink::set_origins);
  connect(this, &KernelPanel::busy_changed, link, [this, link, passes] {
    if (!busy()) return;
    link->start_over();
    passes->link().start_over();
  });

  connect(pipeline_, &QLineEdit::textEdited, this, &MlirPanel::apply_settings);
  connect(pipeline_, &QLineEdit::returnPressed, this, [this] { run(); });
  connect(level_, &QComboBox::activated, this, &MlirPanel::apply_settings);
  connect(this, &KernelPanel::opened, this, [this, passes] {
    show_settings();
    show_pipeline({});
    passes->show_report({});
  });
  connect(this, &KernelPanel::preparing, this, &MlirPanel::prepare);
  connect(this, &KernelPanel::ran, passes, [this, passes](const lab::Job&, const lab::Run& run) {
    show_pipeline(run.report);
    passes->show_report(run.report);
    script_->show_diagnostics(run.report.diagnostics);
  });
}

// It refers to the document, which goes before QWidget deletes its children.
MlirPanel::~MlirPanel() { delete script_; }

void MlirPanel::prepare(lab::Job& job) {
  job.options.mlir.trace_passes = job.task == lab::Task::run;
  if (job.task == lab::Task::check) return;
  if (const Status saved = script_->save(); !saved) {
    notice()->tell("The script runs without your edits: " + to_qt(saved.error().message()),
                   Tone::bad);
  }
}

void MlirPanel::show_pipeline(const Report& report) {
  const auto said = std::ranges::find(report.listings, pipeline_listing, &Listing::title);
  what_ran_->setVisible(said != report.listings.end());
  if (said != report.listings.end()) what_ran_->setText(to_qt(said->text));
  what_ran_->set_tone(report.untuned ? Tone::warning : Tone::muted);
}

void MlirPanel::label_levels() {
  const char* by = experiment().mlir.transform.empty() ? "tuned" : "your script";
  if (!pipeline_->text().isEmpty()) by = "your passes";
  for (const int level : {2, 3}) level_->setItemText(level, QString("-O%1 %2").arg(level).arg(by));
}

void MlirPanel::show_settings() {
  const lab::MlirSpec& spec = experiment().mlir;
  pipeline_->setText(to_qt(spec.pipeline));
  level_->setCurrentIndex(std::clamp(spec.opt_level.value_or(MlirOptions().opt_level), 0, 3));
  label_levels();
}

void MlirPanel::apply_settings() {
  lab::MlirSpec spec = experiment().mlir;
  spec.pipeline = pipeline_->text().toStdString();
  spec.opt_level = level_->currentIndex();
  if (spec.opt_level == MlirOptions().opt_level) spec.opt_level.reset();
  set_mlir(spec);
}

}  // namespace wattlab::ui
