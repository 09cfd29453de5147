#include "ui/mlir/launch_view.h"

#include <QCheckBox>
#include <QHeaderView>
#include <QTreeWidget>
#include <QVBoxLayout>

#include "core/kernel/launch_plan.h"
#include "ui/common/widgets.h"
#include "ui/profile/profile_view.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {
namespace {

/// With more kernels than this, each starts folded.
constexpr std::size_t most_unfolded = 8;

class LaunchView : public QWidget {
 public:
  LaunchView(KernelPanel& panel, QWidget* profile) : panel_(panel), profile_(profile) {
    for_gpu_->setObjectName("target_gpu");
    for_gpu_->setToolTip("The cpu device then runs the PTX, and can sanitize and profile it.");
    kernels_->setObjectName("launches");
    kernels_->setAccessibleName("Launch plan");
    kernels_->setColumnCount(2);
    kernels_->setHeaderHidden(true);
    kernels_->header()->setSectionResizeMode(0, QHeaderView::ResizeToContents);
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(for_gpu_);
    layout->addWidget(kernels_, 1);
    layout->addWidget(hint_, 1);
    show_plan(nullptr);

    connect(for_gpu_, &QCheckBox::clicked, this, [this](bool is_checked) {
      lab::MlirSpec spec = panel_.experiment().mlir;
      spec.for_gpu = is_checked;
      panel_.set_mlir(spec);
    });
    connect(&panel, &KernelPanel::changed, this, &LaunchView::show_target);
    connect(&panel, &KernelPanel::opened, this, [this] {
      show_target();
      show_plan(nullptr);
    });
    connect(&panel, &KernelPanel::ran, this, [this](const lab::Job&, const lab::Run& run) {
      show_plan(run.report.launch_plan.get());
    });
    connect(kernels_, &QTreeWidget::itemClicked, this, [this](QTreeWidgetItem* item) {
      const int line = (item->parent() ? item->parent() : item)->data(0, Qt::UserRole).toInt();
      if (line > 0) panel_.editor()->go_to({line, 1});
    });
  }

 private:
  void show_target() {
    for_gpu_->setChecked(panel_.experiment().mlir.for_gpu);
    panel_.panes().offer(profile_, for_gpu_->isChecked());
  }

  void show_plan(const LaunchPlan* plan) {
    kernels_->clear();
    kernels_->setVisible(plan != nullptr);
    hint_->setVisible(plan == nullptr);
    if (plan == nullptr) return;
    for (const PlannedKernel& kernel : plan->kernels) {
      auto* item = new QTreeWidgetItem(kernels_, {to_qt(kernel.entry), to_qt(kernel.method)});
      item->setToolTip(1, plain_tooltip(item->text(1)));
      if (!kernel.lines.empty()) item->setData(0, Qt::UserRole, kernel.lines.front());
      for (const PlanRow& row : rows_of(kernel)) {
        if (row.text == kernel.method) continue;
        auto* detail = new QTreeWidgetItem(item, {to_qt(row.label), to_qt(row.text)});
        detail->setToolTip(1, plain_tooltip(detail->text(1)));
      }
      item->setExpanded(plan->kernels.size() <= most_unfolded);
    }
  }

  KernelPanel& panel_;
  QWidget* profile_;
  QCheckBox* for_gpu_ = new QCheckBox("Lower as for a GPU");
  QTreeWidget* kernels_ = new QTreeWidget;
  ToneLabel* hint_ = make_hint(
      "Run on a GPU, or tick the box and run on the CPU, to see each kernel with its grid, its "
      "buffers and its lines.");
};

}  // namespace

void add_launch_view(KernelPanel& panel) {
  add_profile_view(panel);
  Panes& panes = panel.panes();
  panes.add_before("Profile", new LaunchView(panel, panes.page("Profile")), "Launches");
}

}  // namespace wattlab::ui
