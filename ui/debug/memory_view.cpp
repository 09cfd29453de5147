#include "ui/debug/memory_view.h"

#include <QBoxLayout>
#include <QComboBox>

#include "core/record/debug_text.h"
#include "ui/common/theme.h"
#include "ui/data/data_view.h"

namespace wattlab::ui {

MemoryView::MemoryView()
    : memories_(new QComboBox),
      types_(new QComboBox),
      data_(new DataView("memory_values", DataMode::table)) {
  memories_->setObjectName("memories");
  memories_->setAccessibleName("Shared variable or buffer");
  memories_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  types_->setObjectName("memory_type");
  types_->setAccessibleName("Type of the elements");
  for (const ElementType type : all_element_types()) types_->addItem(to_qt(to_string(type)));

  auto* bar = new QHBoxLayout;
  bar->addWidget(memories_, 1);
  bar->addWidget(types_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(0, 4, 0, 0);
  column->setSpacing(2);
  column->addLayout(bar);
  column->addWidget(data_, 1);
  connect(memories_, &QComboBox::activated, this, &MemoryView::choose_memory);
  connect(types_, &QComboBox::activated, this, &MemoryView::show_chosen);
}

void MemoryView::show_run(const lab::Run& run) {
  warp_ = run.report.stopped;
  buffers_ = run.outputs;
  const QString before = memories_->currentText();
  memories_->clear();
  if (!warp_) return data_->show_output({});
  for (const SharedVariable& variable : warp_->shared) {
    memories_->addItem(
        to_qt(fmt::format("shared  {}  {}", variable.name, format_bytes(variable.bytes))));
  }
  for (const lab::Output& buffer : buffers_) {
    memories_->addItem(
        to_qt(fmt::format("global  {}  {}", buffer.name, format_type(buffer.type, buffer.shape))));
  }
  const int kept = memories_->findText(before);
  memories_->setCurrentIndex(std::max(kept, 0));
  kept < 0 ? choose_memory() : show_chosen();
}

void MemoryView::choose_memory() {
  const auto index = static_cast<std::size_t>(memories_->currentIndex());
  const bool is_shared = index < warp_->shared.size();
  types_->setVisible(is_shared);
  if (is_shared) types_->setCurrentText(to_qt(to_string(warp_->shared[index].type)));
  show_chosen();
}

void MemoryView::show_chosen() {
  if (memories_->count() == 0) return data_->show_output({});
  const auto index = static_cast<std::size_t>(memories_->currentIndex());
  if (index >= warp_->shared.size())
    return data_->show_output(buffers_[index - warp_->shared.size()]);
  const SharedVariable& variable = warp_->shared[index];
  const Tensor contents = lab::tensor_of(variable, all_element_types()[types_->currentIndex()]);
  data_->show_output({.name = variable.name,
                      .type = contents.type(),
                      .shape = contents.shape(),
                      .data = contents});
}

}  // namespace wattlab::ui
