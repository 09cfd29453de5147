#pragma once

#include <QColor>
#include <QFont>
#include <QString>
#include <filesystem>
#include <string_view>

namespace wattlab::ui {

/// Colours by meaning, for the application's current palette, light or dark.
enum class Tone { accent, good, bad, warning, muted, grid };

bool is_dark_theme();
QColor tone(Tone which);
/// The colour of the nth device or series. The first eight differ for the colour-blind too.
QColor series_colour(int index);
/// `over` laid on `under` with that opacity.
QColor blend(const QColor& under, const QColor& over, double opacity);

QFont code_font();
/// The application's font at another size.
QFont scaled_font(double scale, QFont::Weight weight = QFont::Normal);

inline QString to_qt(std::string_view text) {
  return QString::fromUtf8(text.data(), static_cast<qsizetype>(text.size()));
}

inline QString file_name(const std::filesystem::path& path) {
  return to_qt(path.filename().string());
}

}  // namespace wattlab::ui
