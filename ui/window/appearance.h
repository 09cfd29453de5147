#pragma once

#include <QIcon>

namespace wattlab::ui {

enum class Theme { light, dark };

void apply_theme(Theme theme);

QIcon run_icon();
QIcon stop_icon();
QIcon application_icon();

}  // namespace wattlab::ui
