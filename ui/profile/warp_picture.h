#pragma once

#include <QWidget>
#include <optional>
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
  void keyPressEvent(QKeyEvent* event) override;
  void focusOutEvent(QFocusEvent* event) override;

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
  QString describe_lane(int lane) const;
  QRectF lane_box(int lane) const;
  QRectF target_box(int target) const;

  LineProfile line_;
  QString caption_;
  std::vector<Target> targets_;
  /// By lane; -1 for an inactive one.
  std::vector<int> target_of_;
  /// The lane that the arrow keys have reached.
  std::optional<int> chosen_lane_;
};

}  // namespace wattlab::ui
