#pragma once

#include <QDialog>

class QComboBox;
class QLineEdit;
class QPlainTextEdit;
class QProgressBar;
class QPushButton;
class QTreeWidget;

namespace wattlab::ui {

class Machines;
class ToneLabel;

/// Connects machines, shows the state of their links, and disconnects them.
class ConnectDialog : public QDialog {
 public:
  ConnectDialog(Machines& machines, QWidget* parent);

  void start(const QString& prefix);
  /// Also gives up an attempt to connect.
  void reject() override;

 private:
  void name_controls();
  void lay_out();
  void refresh();
  void refresh_list();
  void show_failure(const QString& explanation, const QString& command);

  Machines& machines_;
  QComboBox* prefix_;
  QLineEdit* program_;
  QPushButton* connect_;
  QProgressBar* bar_;
  ToneLabel* status_;
  QPlainTextEdit* command_;
  QPushButton* copy_;
  QTreeWidget* list_;
  ToneLabel* trouble_;
  QPushButton* disconnect_;
  QStringList recent_;
  std::size_t count_ = 0;
};

}  // namespace wattlab::ui
