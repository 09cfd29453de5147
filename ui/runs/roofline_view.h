#pragma once

#include <QWidget>

#include "core/lab/study/roofline.h"
#include "ui/common/background.h"

class QPushButton;

namespace wattlab::ui {

class KernelPanel;
class Plot;
class ProgressLine;
class ToneLabel;

/// The roofs of the device, with the panel's recent runs under them.
class RooflineView : public QWidget {
 public:
  explicit RooflineView(KernelPanel& panel);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void note_run(const lab::Job& job, const lab::Run& run);
  void place_latest();
  void follow_device();
  void measure_roofs();
  void count_work();
  void stop();
  void refresh();
  QString caption() const;

  KernelPanel& panel_;
  Plot* plot_;
  ToneLabel* caption_;
  QPushButton* measure_;
  QPushButton* count_;
  ProgressLine* progress_;

  std::string device_;
  std::optional<lab::Roofline> roofs_;
  std::vector<lab::Placement> placed_;
  QStringList descriptions_;
  lab::Job job_;
  /// The latest measured run, without its outputs.
  std::optional<lab::Run> run_;
  QString problem_;
  bool measuring_ = false;
  bool counting_ = false;
  Background roof_work_;
  Background count_work_;
};

}  // namespace wattlab::ui
