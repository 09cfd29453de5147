#pragma once

#include <QListWidget>

#include "core/base/diagnostic.h"

namespace wattlab::ui {

/// Diagnostics under the editor. It takes no room when there are none.
class ProblemList : public QListWidget {
  Q_OBJECT

 public:
  ProblemList();

  void show_diagnostics(const Diagnostics& diagnostics);
  QSize sizeHint() const override;
  QSize minimumSizeHint() const override { return sizeHint(); }

 signals:
  void chosen(const wattlab::Location& location);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  Diagnostics shown_;
};

}  // namespace wattlab::ui
