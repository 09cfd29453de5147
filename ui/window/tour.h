#pragma once

namespace wattlab::ui {

class MainWindow;

/// Leads from a first kernel to a found race to a sweep. Each step opens and runs an example.
void start_tour(MainWindow& window);

}  // namespace wattlab::ui
