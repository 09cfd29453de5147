#pragma once

class QMainWindow;
class QWidget;

namespace wattlab::ui {

/// None of these blocks.
void show_manual(QWidget* parent);
/// Lists the keys of the window's menus, and those that no menu shows.
void show_shortcuts(QMainWindow* window);
void show_safety_note(QWidget* parent);
void show_about(QWidget* parent);

}  // namespace wattlab::ui
