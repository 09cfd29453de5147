#pragma once

#include <QWidget>
#include <vector>

#include "core/kernel/report.h"

namespace wattlab::ui {

/// The lanes of one warp, each joined to the bank or the sector that it touches.
class WarpPicture : public QWidget {
 public:
  WarpPicture();

  void show_line(const LineProfile& line);
  /// What the picture shows, in words.
  const QString& caption() const { return caption_; }

 protected:
  void paintEvent(QPaintEvent* event) override;
  bool event(QEvent* event) override;

 private:
  /// A bank, or a sector that is touched.
  struct Target {
    QString label;
    /// The part of the box to fill.
    double fill = 0;
    bool wasteful = false;
  };

  void lay_out_banks();
  void lay_out_sectors();
  QRectF lane_box(int lane) const;
  QRectF target_box(int target) const;

  LineProfile line_;
  QString caption_;
  std::vector<Target> targets_;
  /// By lane; -1 for an inactive one.
  std::vector<int> target_of_;
};

}  // namespace wattlab::ui
