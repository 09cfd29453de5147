#pragma once

#include <QWidget>

#include "core/record/run.h"
#include "core/tensor/slice.h"

class QCheckBox;
class QComboBox;
class QSpinBox;

namespace wattlab::ui {

enum class DataMode { table, line, histogram, image, mismatches };

/// What to show of a tensor. It offers only what the shape and the mode allow, and wraps.
class OptionBar : public QWidget {
  Q_OBJECT

 public:
  OptionBar();

  /// Starts afresh for this output's shape and view.
  void reset(const lab::Output& output);
  void set_mode(DataMode mode, bool has_expected);
  /// Steps to the slice that has an element. Gives whether that changed anything.
  bool move_to(std::size_t index);

  Shown shown() const;
  const Slicing& slicing() const { return slicing_; }
  /// For a slice of one row, in the table or the image.
  std::size_t folded_width(DataMode mode) const;
  /// The axis of red, green and blue, if the image has one.
  std::optional<std::size_t> colour_axis() const;
  bool logarithmic() const;
  /// Whether the histogram counts every slice.
  bool whole() const;

 signals:
  void changed();

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  std::optional<std::size_t> possible_colour_axis() const;
  void choose_axis(std::optional<std::size_t>& chosen, std::optional<std::size_t>& other,
                   const QVariant& axis);
  void fit_widths();
  void refresh();
  void arrange();

  Shape shape_;
  Slicing slicing_;
  DataMode mode_ = DataMode::table;
  bool has_expected_ = false;

  QComboBox* shown_;
  QComboBox* rows_;
  QComboBox* columns_;
  QSpinBox* table_width_;
  QSpinBox* image_width_;
  QCheckBox* rgb_;
  QCheckBox* whole_;
  QCheckBox* logarithmic_;
  /// One for each axis.
  std::vector<QSpinBox*> steppers_;
};

}  // namespace wattlab::ui
