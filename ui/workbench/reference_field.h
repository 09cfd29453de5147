#pragma once

#include <QWidget>

#include "core/record/experiment.h"

class QLineEdit;
class QToolButton;

namespace wattlab::ui {

/// Shows, chooses and clears an experiment's reference.
class ReferenceField : public QWidget {
  Q_OBJECT

 public:
  explicit ReferenceField(lab::Experiment& experiment);

  /// Call after the experiment has changed from outside.
  void reload();
  /// Takes what is being typed, as pressing Enter would.
  void commit_edit();

 signals:
  void edited();
  void refused(const QString& reason);

 private:
  fs::path folder() const;
  void take(const QString& text);
  void choose_file();

  lab::Experiment& experiment_;
  QLineEdit* name_;
  QToolButton* clear_;
};

}  // namespace wattlab::ui
