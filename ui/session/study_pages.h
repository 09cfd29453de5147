#pragma once

#include <QWidget>
#include <memory>

#include "core/session/session.h"

class QComboBox;

namespace wattlab::ui {

class ComparisonPictures;
class Plot;
class SweepPictures;
class ToneLabel;

/// A session's sweeps, one at a time.
class SweepsPage : public QWidget {
  Q_OBJECT

 public:
  SweepsPage();

  /// Each session must extend the one before.
  void show_session(std::shared_ptr<const session::Session> session);

 signals:
  void restore_requested(const wattlab::lab::Job& job);

 private:
  void show_chosen();
  void restore(const lab::Params& point);

  std::shared_ptr<const session::Session> session_;
  SweepPictures* pictures_;
  QComboBox* chooser_;
};

/// A session's comparisons, one at a time.
class ComparisonsPage : public QWidget {
 public:
  ComparisonsPage();

  /// Each session must extend the one before.
  void show_session(std::shared_ptr<const session::Session> session);

 private:
  std::shared_ptr<const session::Session> session_;
  ComparisonPictures* pictures_;
  QComboBox* chooser_;
};

/// A session's runs under the roofs of their device.
class RooflinePage : public QWidget {
 public:
  RooflinePage();

  /// Each session must extend the one before.
  void show_session(std::shared_ptr<const session::Session> session);

 private:
  void show_chosen();

  std::shared_ptr<const session::Session> session_;
  QComboBox* chooser_;
  Plot* plot_;
  ToneLabel* caption_;
  QStringList names_;
  std::size_t runs_shown_ = 0;
};

}  // namespace wattlab::ui
