#pragma once

#include <QWidget>

#include "core/base/files.h"
#include "core/tensor/summary.h"
#include "ui/data/option_bar.h"

class QLineEdit;
class QMenu;
class QStackedWidget;
class QToolButton;

namespace wattlab::ui {

class ModeSwitch;
class HistogramView;
class ImageView;
class LineView;
class MismatchView;
class SlowWork;
class TensorTable;
class ToneLabel;

/// A tensor as a table, a line, a histogram or an image, and its mismatches if it has any. Only
/// what is in sight is worked out, and never on the UI thread.
class DataView : public QWidget {
  Q_OBJECT

 public:
  /// `table_name` is the object name of the table within.
  DataView(const QString& table_name, DataMode usual_mode);

  /// A mismatch opens on the mismatches. The user's choices last while the name and the type do.
  void show_output(lab::Output output);
  /// While a kernel is measured, large tensors wait, since scanning them would spoil its figures.
  void set_measuring(bool measuring);
  void set_mode(DataMode mode);
  DataMode mode() const;
  /// Makes an element the current one of every mode, and steps to its slice.
  void go_to(std::size_t index);
  const std::optional<std::size_t>& current() const { return current_; }
  /// Of all that is shown, once it has been counted.
  const std::optional<Summary>& summary() const { return summary_; }
  /// In the background. The outcome is shown under the data.
  void save(const fs::path& path);
  /// Whether someone answers `store_wanted`.
  void offer_stores(bool offered);

 signals:
  /// The user asks which store wrote an element, as by a click on a wrong one.
  void store_wanted(const std::string& buffer, std::size_t index);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void lay_out();
  QMenu* make_menu();
  bool has_mismatches() const;
  bool must_wait() const;
  Values values() const {
    return {*output_.data, output_.expected, output_.tolerance, options_->shown()};
  }
  Slice slice_for(DataMode mode, const Slicing& slicing) const;
  void refresh();
  void refresh_table();
  void refresh_page();
  void release_page(DataMode mode);
  void refresh_summary();
  void show_summary();
  void mark_current();
  void go_to_typed();
  void ask_for_store();
  void tell(const QString& text, bool failed);

  lab::Output output_;
  DataMode usual_mode_;
  bool measuring_ = false;
  bool offers_stores_ = false;
  std::optional<std::size_t> current_;
  std::optional<Summary> summary_;
  /// What the summary is, or is being, made of.
  std::optional<Shown> summarized_;
  /// The pages that show the present data and options.
  std::vector<DataMode> fresh_;

  ModeSwitch* modes_;
  QLineEdit* index_;
  QToolButton* to_store_;
  OptionBar* options_;
  QStackedWidget* pages_;
  TensorTable* table_;
  LineView* line_;
  HistogramView* histogram_;
  ImageView* image_;
  MismatchView* mismatches_;
  ToneLabel* notice_;
  ToneLabel* facts_;
  SlowWork* counting_;
  SlowWork* saving_;
};

}  // namespace wattlab::ui
