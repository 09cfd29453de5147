#pragma once

#include <QWidget>

class QComboBox;

namespace wattlab::ui {

class KernelDocument;
class NoticeBar;

/// Chooses the variant that a document shows and runs. Hidden if it has none.
class VariantChooser : public QWidget {
 public:
  /// `notice` tells why a variant cannot be shown.
  VariantChooser(KernelDocument& document, NoticeBar& notice);

 private:
  void refresh();

  KernelDocument& document_;
  QComboBox* names_;
};

}  // namespace wattlab::ui
