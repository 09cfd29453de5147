#include "ui/window/finder.h"

#include <QCoreApplication>
#include <QFileOpenEvent>

#include "ui/window/main_window.h"

namespace wattlab::ui {
namespace {

class FileOpener : public QObject {
 public:
  explicit FileOpener(MainWindow& window) : QObject(&window), window_(window) {}

  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() != QEvent::FileOpen) return false;
    const QString file = static_cast<QFileOpenEvent*>(event)->file();
    if (!file.isEmpty()) window_.open_or_explain(file.toStdString());
    return true;
  }

 private:
  MainWindow& window_;
};

}  // namespace

void open_files_from_finder(MainWindow& window) {
  QCoreApplication::instance()->installEventFilter(new FileOpener(window));
}

}  // namespace wattlab::ui
