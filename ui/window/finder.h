#pragma once

namespace wattlab::ui {

class MainWindow;

/// macOS names the files that the user opens in the Finder by events, and not as arguments.
void open_files_from_finder(MainWindow& window);

}  // namespace wattlab::ui
