#pragma once

#include <QObject>
#include <functional>
#include <vector>

#include "core/base/files.h"

class QWidget;

namespace wattlab::ui {

/// A child of a window that knows which files its documents and sessions read.
class FilesInUse : public QObject {
 public:
  using List = std::function<std::vector<fs::path>()>;
  FilesInUse(QWidget& window, List list);

  std::vector<fs::path> list() const { return list_(); }

 private:
  List list_;
};

/// Whether WritePlan lets the window of `widget` write these files. If not, the user is told why.
/// A document may be saved over its `own` files.
bool may_write(QWidget* widget, const std::vector<fs::path>& outputs,
               const std::vector<fs::path>& own = {});

void show_save_failure(QWidget* parent, const Failure& failure);

}  // namespace wattlab::ui
