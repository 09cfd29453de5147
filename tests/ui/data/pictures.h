#pragma once

#include <QDir>
#include <QWidget>

namespace wattlab::testing {

/// Saves a picture to look at, if WATTLAB_TEST_PICTURES names a folder for them.
inline void keep_picture(QWidget& widget, const QString& name) {
  const QString folder = qEnvironmentVariable("WATTLAB_TEST_PICTURES");
  if (!folder.isEmpty()) widget.grab().save(QDir(folder).filePath(name + ".png"));
}

}  // namespace wattlab::testing
