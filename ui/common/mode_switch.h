#pragma once

#include <QWidget>
#include <functional>

class QButtonGroup;

namespace wattlab::ui {

/// A row of buttons of which one is down. It stands in for tabs inside a page.
class ModeSwitch : public QWidget {
 public:
  ModeSwitch(const QString& name, const QStringList& titles);

  int current() const;
  void choose(int index);
  /// Shows or hides a button.
  void offer(int index, bool offered);
  /// `follow` is called after each change, unless the switch's signals are blocked.
  void on_change(QObject* owner, std::function<void(int)> follow);

 private:
  QButtonGroup* buttons_;
};

}  // namespace wattlab::ui
