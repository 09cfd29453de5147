#pragma once

#include <QDialog>

#include "core/mil/ane/templates.h"
#include "ui/common/background.h"

class QComboBox;
class QDialogButtonBox;
class QLineEdit;
class QSpinBox;

namespace wattlab::ui {

class ToneLabel;

/// Asks for a template's kind, size and folder, and writes it.
class TemplateDialog : public QDialog {
  Q_OBJECT

 public:
  explicit TemplateDialog(QWidget* parent);

 signals:
  void written(const QString& model);

 private:
  mil::TemplateRequest request() const;
  void suggest_folder();
  void write();

  QComboBox* kind_;
  QComboBox* chip_;
  QSpinBox* input_channels_;
  QSpinBox* output_channels_;
  QSpinBox* positions_;
  QLineEdit* folder_;
  ToneLabel* problem_;
  QDialogButtonBox* buttons_;
  Background writing_;
};

}  // namespace wattlab::ui
