#include "ui/data/option_bar.h"

#include <QCheckBox>
#include <QComboBox>
#include <QSpinBox>
#include <algorithm>

namespace wattlab::ui {
namespace {

constexpr int gap = 4;
constexpr int no_axis = -1;

template <typename Control>
Control* make(QWidget* bar, const QString& name, const QString& title) {
  auto* control = new Control(bar);
  control->setObjectName(name);
  control->setAccessibleName(title);
  control->setToolTip(title);
  return control;
}

int as_int(std::size_t count) { return static_cast<int>(std::min<std::size_t>(count, INT_MAX)); }

}  // namespace

OptionBar::OptionBar()
    : shown_(make<QComboBox>(this, "shown", "Which values to show")),
      rows_(make<QComboBox>(this, "rows", "The axis that runs down")),
      columns_(make<QComboBox>(this, "columns", "The axis that runs across")),
      table_width_(make<QSpinBox>(this, "table_width", "Elements in a row of the table")),
      image_width_(make<QSpinBox>(this, "image_width", "Elements in a row of the image")),
      rgb_(make<QCheckBox>(this, "rgb", "Show an axis of 3 or 4 as red, green and blue")),
      whole_(make<QCheckBox>(this, "whole", "Count all slices")),
      logarithmic_(make<QCheckBox>(this, "logarithmic", "Use a logarithmic scale")) {
  shown_->addItems({"Got", "Expected", "Difference"});
  rgb_->setText("RGB");
  whole_->setText("All slices");
  logarithmic_->setText("Log scale");
  const auto apply = [this] {
    refresh();
    emit changed();
  };
  for (QSpinBox* width : {table_width_, image_width_}) {
    width->setPrefix("Width ");
    width->setKeyboardTracking(false);
    connect(width, &QSpinBox::valueChanged, this, &OptionBar::changed);
  }
  for (QCheckBox* box : {rgb_, whole_, logarithmic_})
    connect(box, &QCheckBox::clicked, this, apply);
  for (QComboBox* axes : {rows_, columns_}) axes->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  connect(shown_, &QComboBox::activated, this, apply);
  connect(rows_, &QComboBox::activated, this,
          [this] { choose_axis(slicing_.rows, slicing_.columns, rows_->currentData()); });
  connect(columns_, &QComboBox::activated, this,
          [this] { choose_axis(slicing_.columns, slicing_.rows, columns_->currentData()); });
}

void OptionBar::reset(const lab::Output& output) {
  const bool picture = output.view != lab::View::table;
  shape_ = output.shape;
  slicing_ = default_slicing(shape_, picture);
  rows_->clear();
  columns_->clear();
  for (const QSpinBox* stepper : std::exchange(steppers_, {})) delete stepper;
  QWidget* before = columns_;
  for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] > 1 || !slicing_.is_held(axis)) {
      const QString name = QString("axis %1 (%2)").arg(axis).arg(shape_[axis]);
      rows_->addItem("↓ " + name, as_int(axis));
      columns_->addItem("→ " + name, as_int(axis));
    }
    auto* stepper = make<QSpinBox>(this, QString("axis_%1").arg(axis),
                                   QString("Place along axis %1").arg(axis));
    stepper->setPrefix(QString("Axis %1 at ").arg(axis));
    stepper->setRange(0, std::max(as_int(shape_[axis]) - 1, 0));
    stepper->setKeyboardTracking(false);
    connect(stepper, &QSpinBox::valueChanged, this, [this, axis](int place) {
      slicing_.place[axis] = place;
      emit changed();
    });
    setTabOrder(std::exchange(before, stepper), stepper);
    steppers_.push_back(stepper);
  }
  rows_->addItem("One row", no_axis);
  shown_->setCurrentIndex(0);
  whole_->setChecked(true);
  logarithmic_->setChecked(output.view == lab::View::density);
  const std::optional<std::size_t> colours = possible_colour_axis();
  rgb_->setChecked(colours && (picture || *colours + 1 == shape_.size()));
  fit_widths();
}

void OptionBar::set_mode(DataMode mode, bool has_expected) {
  mode_ = mode;
  has_expected_ = has_expected;
  refresh();
}

bool OptionBar::move_to(std::size_t index) {
  const Shape place = coordinates(shape_, index);
  bool moved = false;
  for (std::size_t axis = 0; axis < place.size(); ++axis) {
    moved = moved || (slicing_.is_held(axis) && slicing_.place[axis] != place[axis]);
    const QSignalBlocker quiet(steppers_[axis]);
    steppers_[axis]->setValue(as_int(place[axis]));
  }
  slicing_.place = place;
  return moved;
}

Shown OptionBar::shown() const {
  return has_expected_ ? static_cast<Shown>(shown_->currentIndex()) : Shown::got;
}

std::size_t OptionBar::folded_width(DataMode mode) const {
  return (mode == DataMode::table ? table_width_ : image_width_)->value();
}

std::optional<std::size_t> OptionBar::possible_colour_axis() const {
  for (std::size_t axis = shape_.size(); axis-- > 0;) {
    if (slicing_.is_held(axis) && is_colour_length(shape_[axis])) return axis;
  }
  return std::nullopt;
}

std::optional<std::size_t> OptionBar::colour_axis() const {
  return rgb_->isChecked() ? possible_colour_axis() : std::nullopt;
}

bool OptionBar::logarithmic() const { return logarithmic_->isChecked(); }
bool OptionBar::whole() const { return whole_->isChecked(); }

void OptionBar::choose_axis(std::optional<std::size_t>& chosen, std::optional<std::size_t>& other,
                            const QVariant& axis) {
  const auto before = std::exchange(
      chosen, axis.toInt() == no_axis ? std::nullopt : std::optional<std::size_t>(axis.toInt()));
  if (chosen == other) other = before;
  if (!slicing_.columns) {
    // The one row's axis now runs down, so another must run across.
    slicing_.columns = columns_->itemData(columns_->currentIndex() == 0 ? 1 : 0).toInt();
  }
  fit_widths();
  refresh();
  emit changed();
}

void OptionBar::fit_widths() {
  const std::size_t length = slicing_.columns ? shape_[*slicing_.columns] : 1;
  for (QSpinBox* width : {table_width_, image_width_}) {
    const QSignalBlocker quiet(width);
    width->setRange(1, as_int(length));
    width->setValue(width == table_width_ ? 4 : as_int(square_width(length)));
  }
}

void OptionBar::refresh() {
  const bool any = mode_ != DataMode::mismatches;
  const bool image = mode_ == DataMode::image;
  const bool histogram = mode_ == DataMode::histogram;
  const bool has_axes = columns_->count() > 1;
  const bool sliced = any && has_axes && !(histogram && whole());
  const bool folded = slicing_.columns && !slicing_.rows;
  rows_->setCurrentIndex(rows_->findData(slicing_.rows ? as_int(*slicing_.rows) : no_axis));
  columns_->setCurrentIndex(columns_->findData(as_int(slicing_.columns.value_or(0))));

  shown_->setVisible(any && has_expected_);
  rows_->setVisible(sliced);
  columns_->setVisible(sliced);
  for (std::size_t axis = 0; axis < steppers_.size(); ++axis) {
    steppers_[axis]->setVisible(sliced && shape_[axis] > 1 && slicing_.is_held(axis) &&
                                !(image && axis == colour_axis()));
  }
  table_width_->setVisible(folded && mode_ == DataMode::table && table_width_->maximum() > 4);
  image_width_->setVisible(folded && image);
  rgb_->setVisible(image && possible_colour_axis());
  whole_->setVisible(histogram && columns_->count() > (slicing_.rows ? 2 : 1));
  logarithmic_->setVisible(image || histogram);
  arrange();
}

void OptionBar::arrange() {
  std::vector<QWidget*> controls{shown_, rows_, columns_};
  controls.insert(controls.end(), steppers_.begin(), steppers_.end());
  controls.insert(controls.end(), {table_width_, image_width_, rgb_, whole_, logarithmic_});
  std::erase_if(controls, [](const QWidget* control) { return control->isHidden(); });
  const int line = table_width_->sizeHint().height();
  QPoint next;
  for (QWidget* control : controls) {
    const int length = control->sizeHint().width();
    if (next.x() > 0 && next.x() + length > width()) next = {0, next.y() + line + gap};
    control->setGeometry({next, QSize(length, line)});
    next.rx() += length + gap;
  }
  setFixedHeight(next.y() + line);
  setVisible(!controls.empty());
}

void OptionBar::resizeEvent(QResizeEvent* /*event*/) { arrange(); }

}  // namespace wattlab::ui
