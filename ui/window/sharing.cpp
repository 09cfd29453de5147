#include "ui/window/sharing.h"

#include "ui/window/main_window.h"

namespace wattlab::ui {

Sharing::Sharing(MainWindow& window) : QObject(&window), window_(window) {}
bool Sharing::opens(const fs::path& path) { return path.extension() == ".wattlab"; }
void Sharing::open(const fs::path& path) { window_.setWindowFilePath(path.c_str()); }

}  // namespace wattlab::ui
