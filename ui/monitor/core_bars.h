#pragma once

#include <QWidget>

#include "ui/monitor/readout.h"

namespace wattlab::ui {

/// A bar for each logical CPU of a device, as high as its load.
class CoreBars : public QWidget {
  Q_OBJECT

 public:
  explicit CoreBars(QWidget* parent = nullptr);

  void show_device(const ShownDevice& device);
  /// "0: 25%, 1: offline"
  QString text() const;

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  QRect bar_rect(int core) const;
  QString load_text(int core) const;

  QString device_;
  QColor colour_;
  std::vector<std::optional<Percent>> loads_;
};

}  // namespace wattlab::ui
