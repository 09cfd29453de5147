#include "ui/common/saving.h"

#include <QMessageBox>

#include "core/base/write_plan.h"
#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

std::vector<fs::path> files_in_use(const QObject* object) {
  for (; object != nullptr; object = object->parent()) {
    for (const QObject* child : object->children()) {
      if (const auto* files = dynamic_cast<const FilesInUse*>(child)) return files->list();
    }
  }
  return {};
}

}  // namespace

FilesInUse::FilesInUse(QWidget& window, List list) : QObject(&window), list_(std::move(list)) {}

bool may_write(QWidget* widget, const std::vector<fs::path>& outputs,
               const std::vector<fs::path>& own) {
  std::vector<fs::path> inputs = files_in_use(widget);
  std::erase_if(inputs,
                [edited = WritePlan(own)](const fs::path& file) { return edited.reads(file); });
  WritePlan plan(std::move(inputs));
  for (const fs::path& output : outputs) {
    if (const Status free = plan.add(output, "saving"); !free) {
      show_save_failure(widget, free.error());
      return false;
    }
  }
  return true;
}

void show_save_failure(QWidget* parent, const Failure& failure) {
  auto* box = new QMessageBox(QMessageBox::Warning, QObject::tr("Not saved"), {},
                              QMessageBox::NoButton, parent);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->setTextFormat(Qt::PlainText);
  box->setText(to_qt(failure.text()).trimmed());
  box->open();
}

}  // namespace wattlab::ui
