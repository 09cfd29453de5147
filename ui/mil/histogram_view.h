#pragma once

#include <QWidget>

#include "core/mil/analysis/histogram.h"

namespace wattlab::ui {

/// A histogram with its range and statistics, or a message in its place.
class HistogramView : public QWidget {
 public:
  HistogramView();

  /// `remark` goes with the statistics.
  void show_histogram(const mil::Histogram& histogram, const QString& remark = {});
  void show_message(const QString& text);
  const std::optional<mil::Histogram>& histogram() const { return histogram_; }

  QSize sizeHint() const override;

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  std::optional<mil::Histogram> histogram_;
  /// The statistics, or the message.
  QString text_;
};

}  // namespace wattlab::ui
