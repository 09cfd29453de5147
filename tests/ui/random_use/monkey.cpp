#include "tests/ui/random_use/monkey.h"

#include <unistd.h>
#ifdef __APPLE__
#include <libproc.h>
#include <sys/proc.h>
#endif

#include <QApplication>
#include <QFileDialog>
#include <QLineEdit>
#include <QMenuBar>
#include <QMessageBox>
#include <QPushButton>
#include <QTabBar>
#include <QTest>
#include <QWindow>
#include <csignal>
#include <fstream>

namespace wattlab::testing {
namespace {

void collect_actions(const QList<QAction*>& actions, QList<QAction*>& found) {
  for (QAction* action : actions) {
    if (!action->isEnabled() || !action->isVisible() || action->isSeparator()) continue;
    if (QMenu* menu = action->menu()) {
      emit menu->aboutToShow();
      collect_actions(menu->actions(), found);
    } else if (action->text() != "&Quit") {
      found.push_back(action);
    }
  }
}

template <typename Widget>
QList<Widget*> shown(const QWidget& parent) {
  QList<Widget*> widgets = parent.findChildren<Widget*>();
  widgets.removeIf([](const QWidget* widget) {
    return !widget->isVisible() || !widget->isEnabled() || widget->rect().isEmpty();
  });
  return widgets;
}

}  // namespace

std::vector<Process> child_processes() {
  std::vector<Process> children;
#ifdef __APPLE__
  std::array<pid_t, 1024> ids{};
  const int count = ::proc_listchildpids(::getpid(), ids.data(), sizeof ids);
  for (int i = 0; i < count; ++i) {
    proc_bsdinfo details{};
    constexpr std::uint64_t zombies_too = 1;
    if (::proc_pidinfo(ids[i], PROC_PIDTBSDINFO, zombies_too, &details, sizeof details) > 0) {
      children.push_back({ids[i], details.pbi_comm, details.pbi_status == SZOMB});
    }
  }
#else
  for (const auto& entry : fs::directory_iterator("/proc")) {
    std::string line;
    if (std::isdigit(entry.path().filename().c_str()[0]) == 0) continue;
    std::getline(std::ifstream(entry.path() / "stat"), line);
    // "PID (NAME) STATE PARENT …", where the name may hold anything.
    const std::size_t name_end = line.rfind(')');
    if (name_end != std::string::npos && std::stoi(line.substr(name_end + 4)) == ::getpid()) {
      const std::size_t name = line.find('(') + 1;
      children.push_back(
          {std::stoi(line), line.substr(name, name_end - name), line[name_end + 2] == 'Z'});
    }
  }
#endif
  return children;
}

Monkey::Monkey(ui::MainWindow& window, fs::path folder, unsigned seed)
    : window_(window), folder_(std::move(folder)), random_(seed) {
  for (const auto& entry : fs::recursive_directory_iterator(folder_)) {
    if (entry.path().extension() == ".toml") experiments_.push_back(entry.path());
  }
  std::ranges::sort(experiments_);
  // Queued, so that the timer still fires under a dialog that an answer has opened.
  connect(&dialog_watch_, &QTimer::timeout, this, &Monkey::answer_dialogs, Qt::QueuedConnection);
  dialog_watch_.start(5);
}

void Monkey::act() {
  struct Kind {
    const char* name;
    int weight;
    bool (Monkey::*act)();
  };
  static constexpr std::array<Kind, 13> kinds{{
      {"menu", 12, &Monkey::choose_from_menu},
      {"tab", 14, &Monkey::switch_tab},
      {"click", 18, &Monkey::click},
      {"drag", 6, &Monkey::drag},
      {"wheel", 6, &Monkey::turn_wheel},
      {"key", 14, &Monkey::press_key},
      {"edit", 4, &Monkey::edit},
      {"open", 5, &Monkey::open_file},
      {"run", 10, &Monkey::run},
      {"resize", 1, &Monkey::resize},
      {"change on disk", 2, &Monkey::change_file_on_disk},
      {"kill", 3, &Monkey::kill_runner},
      {"pause", 5, &Monkey::pause},
  }};
  int roll = below(100);
  const Kind& kind = *std::ranges::find_if(kinds, [&](auto& k) { return (roll -= k.weight) < 0; });
  if (qEnvironmentVariableIsSet("WATTLAB_TRACE_ACTIONS")) qInfo("%s", kind.name);
  if ((this->*kind.act)()) ++tally_[kind.name];
  do {
    QTest::qWait(1);
  } while (QApplication::activeModalWidget() != nullptr ||
           QApplication::activePopupWidget() != nullptr);
}

bool Monkey::choose_from_menu() {
  QList<QAction*> actions;
  collect_actions(window_.menuBar()->actions(), actions);
  any_of(actions)->trigger();
  return true;
}

bool Monkey::switch_tab() {
  QTabBar* bar = any_of(shown<QTabBar>(window_));
  if (bar->count() == 0) return false;
  const int index = below(bar->count());
  if (!bar->isTabVisible(index) || !bar->isTabEnabled(index)) return false;
  bar->setCurrentIndex(index);
  return true;
}

// Through the native window, which copes with a widget that its own click destroys.
bool Monkey::click() {
  const QPoint point = any_point(*any_control());
  QWindow* screen = window_.windowHandle();
  if (const int style = below(8); style == 0) {
    QTest::mouseDClick(screen, Qt::LeftButton, {}, point);
  } else {
    QTest::mouseClick(screen, style == 1 ? Qt::RightButton : Qt::LeftButton,
                      style == 2 ? Qt::ControlModifier : Qt::NoModifier, point);
  }
  return true;
}

bool Monkey::drag() {
  const QWidget& control = *any_control();
  const QPoint from = any_point(control);
  const QPoint to = any_point(control);
  QWindow* screen = window_.windowHandle();
  QTest::mousePress(screen, Qt::LeftButton, {}, from);
  QTest::mouseMove(screen, to);
  QTest::mouseRelease(screen, Qt::LeftButton, {}, to);
  return true;
}

bool Monkey::turn_wheel() {
  const QPoint point = any_point(*any_control());
  const QPoint angle(0, 120 * (below(21) - 10));
  QWheelEvent event(point, window_.mapToGlobal(point), {}, angle, Qt::NoButton,
                    below(3) == 0 ? Qt::ControlModifier : Qt::NoModifier, Qt::NoScrollPhase, false);
  return QApplication::sendEvent(window_.windowHandle(), &event);
}

bool Monkey::press_key() {
  static constexpr std::array keys{
      Qt::Key_Tab,    Qt::Key_Return, Qt::Key_Space,     Qt::Key_Escape, Qt::Key_Left,
      Qt::Key_Right,  Qt::Key_Up,     Qt::Key_Down,      Qt::Key_Home,   Qt::Key_End,
      Qt::Key_PageUp, Qt::Key_Plus,   Qt::Key_PageDown,  Qt::Key_Minus,  Qt::Key_Delete,
      Qt::Key_F2,     Qt::Key_7,      Qt::Key_Backspace, Qt::Key_X};
  any_control()->setFocus();
  QTest::keyClick(window_.windowHandle(), any_of(keys));
  return true;
}

bool Monkey::edit() {
  static constexpr std::array pieces{"\n", " ", "}", "%r1", "<b>é", "${", "\"", "0", "// note\n"};
  const ui::KernelPanel* panel = window_.current_panel();
  if (panel == nullptr || panel->editor()->isReadOnly()) return false;
  panel->editor()->insertAt(any_of(pieces), below(panel->editor()->lines()), 0);
  return true;
}

bool Monkey::open_file() {
  window_.open_or_explain(any_of(experiments_));
  return true;
}

bool Monkey::run() {
  auto* action = window_.findChild<QAction*>(below(4) == 0 ? "stop" : "run");
  if (!action->isEnabled()) return false;
  action->trigger();
  return true;
}

bool Monkey::resize() {
  const int width = 800 + below(700);
  window_.resize(width, 500 + below(400));
  return true;
}

bool Monkey::change_file_on_disk() {
  const ui::KernelPanel* panel = window_.current_panel();
  if (panel == nullptr || !panel->experiment().source.starts_with(folder_.string())) return false;
  return static_cast<bool>(std::ofstream(panel->experiment().source, std::ios::app) << '\n');
}

bool Monkey::kill_runner() {
  const std::vector<Process> runners = child_processes();
  return !runners.empty() && ::kill(any_of(runners).id, SIGKILL) == 0;
}

bool Monkey::pause() {
  QTest::qWait(below(150));
  return true;
}

void Monkey::answer_dialogs() {
  if (QWidget* popup = QApplication::activePopupWidget()) {
    popup->close();
  } else if (auto* modal = qobject_cast<QDialog*>(QApplication::activeModalWidget())) {
    answer(*modal);
  } else {
    for (QDialog* dialog : shown<QDialog>(window_)) dialog->reject();
  }
}

/// Other dialogs are only ever dismissed, so that nothing typed at random becomes a command.
void Monkey::answer(QDialog& dialog) {
  ++tally_["dialog"];
  if (auto* box = qobject_cast<QMessageBox*>(&dialog); box != nullptr && !box->buttons().empty()) {
    const QList<QAbstractButton*> buttons = box->buttons();
    const auto discard = std::ranges::find_if(buttons, [&](QAbstractButton* button) {
      return box->buttonRole(button) == QMessageBox::DestructiveRole;
    });
    (discarding_ && discard != buttons.end() ? *discard : any_of(buttons))->click();
  } else if (auto* files = qobject_cast<QFileDialog*>(&dialog);
             files != nullptr && files->acceptMode() == QFileDialog::AcceptSave && below(4) != 0) {
    const fs::path suggested = files->selectedFiles().value(0).toStdString();
    const fs::path path =
        folder_ / fmt::format("saved {}{}", ++tally_["save"], suggested.extension().string());
    files->findChild<QLineEdit*>("fileNameEdit")->setText(QString::fromStdString(path.string()));
    dialog.accept();
  } else {
    dialog.reject();
  }
}

QWidget* Monkey::any_control() {
  QList<QWidget*> controls = shown<QWidget>(window_);
  controls.removeIf([this](const QWidget* widget) {
    return widget->focusPolicy() == Qt::NoFocus || widget->window() != &window_;
  });
  return controls.empty() ? &window_ : any_of(controls);
}

QPoint Monkey::any_point(const QWidget& widget) {
  const int x = below(widget.width());
  const QPoint point = widget.mapTo(&window_, QPoint(x, below(widget.height())));
  return {std::clamp(point.x(), 1, window_.width() - 1),
          std::clamp(point.y(), 1, window_.height() - 1)};
}

int Monkey::below(std::int64_t limit) { return static_cast<int>(random_() % limit); }

}  // namespace wattlab::testing
