#include "ui/workbench/variant_chooser.h"

#include <QBoxLayout>
#include <QComboBox>

#include "ui/common/widgets.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {

VariantChooser::VariantChooser(KernelDocument& document, NoticeBar& notice)
    : document_(document), names_(new QComboBox) {
  names_->setObjectName("variant");
  names_->setAccessibleName("Variant");
  names_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  names_->setMaximumWidth(280);
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(0, 0, 0, 0);
  row->addWidget(new ToneLabel("Variant"));
  row->addWidget(names_);

  connect(&document, &KernelDocument::state_changed, this, &VariantChooser::refresh);
  connect(names_, &QComboBox::activated, this, [this, &notice](int index) {
    const std::string name = document_.experiment().variants.at(index).name;
    if (const Status chosen = document_.choose_variant(name); !chosen) {
      notice.tell(
          to_qt(fmt::format("{} cannot be shown: {}", name, chosen.error().text())).trimmed(),
          Tone::bad);
      refresh();
    }
  });
  hide();
}

void VariantChooser::refresh() {
  const lab::Experiment& whole = document_.experiment();
  const int count = static_cast<int>(whole.variants.size());
  // The items are changed in place, since the list may be open.
  while (names_->count() > count) names_->removeItem(count);
  for (int i = 0; i < count; ++i) {
    const lab::Variant& variant = whole.variants[i];
    const bool is_unsaved =
        document_.find_set_aside(variant.source.empty() ? whole.source : variant.source) != nullptr;
    if (i == names_->count()) names_->addItem({});
    names_->setItemText(i, to_qt(variant.name) + (is_unsaved ? " •" : ""));
    if (variant.name == document_.chosen().variant) names_->setCurrentIndex(i);
  }
  setHidden(count == 0);
}

}  // namespace wattlab::ui
