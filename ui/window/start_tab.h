#pragma once

#include <QWidget>
#include <memory>

class QVBoxLayout;

namespace wattlab::telemetry {
class History;
}

namespace wattlab::ui {

/// The first screen: the tour, new and recent files, the devices' readings and the examples.
class StartTab : public QWidget {
  Q_OBJECT

 public:
  explicit StartTab(const std::shared_ptr<telemetry::History>& history);

  /// Adds a link to the list of ways to begin.
  void offer(QAction* action);
  /// The latest first.
  void show_recent(const QStringList& files);

 signals:
  void tour_wanted();
  void monitor_wanted();
  void file_chosen(const QString& path);
  void example_chosen(const QString& path);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  QWidget* make_side();

  QVBoxLayout* offers_;
  QVBoxLayout* recent_;
  QWidget* side_;
};

}  // namespace wattlab::ui
