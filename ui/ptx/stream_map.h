#pragma once

#include <QWidget>
#include <vector>

#include "core/language/lua/preview.h"

namespace wattlab::ui {

/// Each stream as rows of 16 bytes, with a box for each value and hatching for the padding.
class StreamMap : public QWidget {
  Q_OBJECT

 public:
  struct Box {
    QRect area;
    ptx::dsl::StreamField field;
    /// In each record, as far as a tooltip has room.
    QStringList values;
  };

  StreamMap();

  void show_streams(std::vector<lab::StreamLayout> streams);
  /// Marks the values that this line of the source asks for.
  void set_current_line(int line);
  /// Those that reach into `area`.
  std::vector<Box> boxes_in(const QRect& area) const;

 signals:
  void line_chosen(int line);
  /// The arrow keys have reached a box, which should be scrolled into view.
  void reached(const QRect& area);

 protected:
  bool event(QEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  int header_height() const;
  int row_height() const;
  int height_of(const lab::StreamLayout& stream) const;
  /// Of bytes within one row, where the stream's drawing starts at `top`.
  QRect area_of(int top, std::size_t offset, std::size_t size) const;
  std::optional<Box> nth_box(std::size_t nth) const;
  void paint_frame(QPainter& painter, const lab::StreamLayout& stream, int top,
                   const QRect& dirty) const;
  void paint_box(QPainter& painter, const Box& box) const;

  std::vector<lab::StreamLayout> streams_;
  int current_line_ = 0;
  /// Among all boxes.
  std::optional<std::size_t> reached_;
};

}  // namespace wattlab::ui
