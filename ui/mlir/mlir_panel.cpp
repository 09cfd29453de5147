#include "ui/mlir/mlir_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>
#include <QTabWidget>

#include "ui/common/widgets.h"
#include "ui/data/slow_work.h"
#include "ui/mlir/pass_view.h"

namespace wattlab::ui {

MlirPanel::MlirPanel(Workspace& workspace)
    : KernelPanel(workspace), pipeline_(new QLineEdit), level_(new QComboBox) {
  pipeline_->setObjectName("pipeline");
  pipeline_->setAccessibleName("Pass pipeline");
  pipeline_->setPlaceholderText("Default, or your own: cse, canonicalize");
  pipeline_->setToolTip(
      "Your passes run first, in place of the tuning. The plain lowering follows.");
  level_->setObjectName("level");
  level_->setAccessibleName("Optimization level");
  level_->addItems({"-O0 unoptimized", "-O1 plain loops", "-O2 tuned", "-O3 tuned"});
  connect(pipeline_, &QLineEdit::textChanged, this, [this](const QString& passes) {
    for (const int level : {2, 3}) {
      level_->setItemText(
          level, QString("-O%1 %2").arg(level).arg(passes.isEmpty() ? "tuned" : "your passes"));
    }
  });

  auto* comparing = new SlowWork;
  auto* passes = new PassView(*comparing);
  auto* bar = new QHBoxLayout;
  bar->addWidget(pipeline_, 1);
  bar->addWidget(level_);
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->addLayout(bar);
  column->addWidget(passes, 1);
  column->addWidget(comparing);
  result_tabs()->addTab(page, "Passes");
  show_settings();

  connect(pipeline_, &QLineEdit::textEdited, this, &MlirPanel::apply_settings);
  connect(pipeline_, &QLineEdit::returnPressed, this, [this] { run(); });
  connect(level_, &QComboBox::activated, this, &MlirPanel::apply_settings);
  connect(this, &KernelPanel::opened, this, [this, passes] {
    show_settings();
    passes->show_report({});
  });
  connect(this, &KernelPanel::preparing, this,
          [](lab::Job& job) { job.options.mlir.trace_passes = job.task == lab::Task::run; });
  connect(this, &KernelPanel::ran, passes,
          [passes](const lab::Job&, const lab::Run& run) { passes->show_report(run.report); });
}

void MlirPanel::show_settings() {
  const lab::MlirSpec& spec = experiment().mlir;
  pipeline_->setText(to_qt(spec.pipeline));
  level_->setCurrentIndex(std::clamp(spec.opt_level.value_or(MlirOptions().opt_level), 0, 3));
}

void MlirPanel::apply_settings() {
  lab::MlirSpec spec = experiment().mlir;
  spec.pipeline = pipeline_->text().toStdString();
  spec.opt_level = level_->currentIndex();
  if (spec.opt_level == MlirOptions().opt_level) spec.opt_level.reset();
  set_mlir(spec);
}

}  // namespace wattlab::ui
