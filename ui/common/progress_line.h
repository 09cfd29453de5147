#pragma once

#include <QTimer>
#include <QWidget>
#include <functional>

class QLabel;
class QProgressBar;

namespace wattlab::ui {

/// What is being done, how far it is, and a Cancel button. Hidden unless the work lasts longer than
/// half a second.
class ProgressLine : public QWidget {
 public:
  /// The line hides itself before it calls `cancel`.
  explicit ProgressLine(std::function<void()> cancel);

  /// The bar shows no fraction until it is given one.
  void begin(const QString& what);
  void set_fraction(double fraction);
  void end();

 private:
  QLabel* what_;
  QProgressBar* bar_;
  QTimer delay_;
};

}  // namespace wattlab::ui
