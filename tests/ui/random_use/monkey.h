#pragma once

#include <QTimer>
#include <map>
#include <random>

#include "ui/window/main_window.h"

class QDialog;

namespace wattlab::testing {

struct Process {
  int id = 0;
  std::string name;
  bool is_zombie = false;
};
std::vector<Process> child_processes();

/// Uses a window at random, and answers its dialogs at random. It opens and saves only in `folder`.
class Monkey : public QObject {
 public:
  Monkey(ui::MainWindow& window, fs::path folder, unsigned seed);

  void act();
  /// From now on, questions about unsaved work are answered with Discard. False goes back to
  /// chance.
  void set_discarding(bool discarding) { discarding_ = discarding; }
  /// How often each kind of action found something to act on.
  const std::map<std::string, int>& tally() const { return tally_; }

 private:
  bool choose_from_menu();
  bool switch_tab();
  bool click();
  bool drag();
  bool turn_wheel();
  bool press_key();
  bool edit();
  bool open_file();
  bool run();
  bool resize();
  bool change_file_on_disk();
  bool kill_runner();
  bool pause();

  void answer_dialogs();
  void answer(QDialog& dialog);
  QWidget* any_control();
  QPoint any_point(const QWidget& widget);
  int below(std::int64_t limit);
  const auto& any_of(const auto& items) { return items[below(std::ssize(items))]; }

  ui::MainWindow& window_;
  fs::path folder_;
  std::vector<fs::path> experiments_;
  std::mt19937 random_;
  QTimer dialog_watch_;
  bool discarding_ = false;
  std::map<std::string, int> tally_;
};

}  // namespace wattlab::testing
