#pragma once

#include <QColor>
#include <QWidget>
#include <vector>

namespace wattlab::ui {

/// One line of plain text in parts, each after its symbol. What does not fit is in its tooltip.
/// Unlike a label it never asks for a new layout, so it is cheap to change on every tick.
class LegendLine : public QWidget {
  Q_OBJECT

 public:
  struct Part {
    QString text;
    /// Of its symbol; invalid for none.
    QColor swatch;
    QString symbol = QStringLiteral("■");

    bool operator==(const Part&) const = default;
  };

  explicit LegendLine(QWidget* parent = nullptr);

  void set_parts(std::vector<Part> parts);
  /// A part to a line.
  QString text() const;
  QSize sizeHint() const override;

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  std::vector<Part> parts_;
};

}  // namespace wattlab::ui
