#include "ui/window/settings.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

#include "core/base/source.h"
#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

/// Later versions may add keys, but never change what one means.
constexpr int format_version = 1;

QStringList paths_in(const QJsonValue& list) {
  constexpr qsizetype most = 100;
  QStringList paths;
  for (const QJsonValueRef item : list.toArray()) {
    if (!item.toString().isEmpty() && paths.size() < most) paths << item.toString();
  }
  return paths;
}

}  // namespace

Settings read_settings(const fs::path& file) {
  constexpr std::size_t largest = 1 << 20;
  constexpr int tallest = 10'000;
  const auto text = decode_source(file, read_file(file, largest).value_or(""));
  const QJsonObject root =
      QJsonDocument::fromJson(QByteArray::fromStdString(text ? text->text : "")).object();
  Settings settings;
  if (root["version"].toInt() < 1) return settings;
  settings.geometry = QByteArray::fromBase64(root["geometry"].toString().toLatin1());
  if (const int height = root["timeline_height"].toInt(); height > 0 && height < tallest) {
    settings.timeline_height = height;
  }
  settings.timeline_shown = root["timeline_shown"].toBool(true);
  if (const double share = root["source_share"].toDouble(); share > 0 && share < 1) {
    settings.source_share = share;
  }
  settings.theme = parse_theme(root["theme"].toString().toStdString()).value_or(Theme::system);
  settings.zoom = root["zoom"].toInt();
  settings.run_on_save = root["run_on_save"].toBool();
  settings.tab = root["tab"].toString();
  settings.documents = paths_in(root["documents"]);
  settings.front_documents = paths_in(root["front_documents"]);
  settings.recent_files = paths_in(root["recent_files"]);
  return settings;
}

Status write_settings(const fs::path& file, const Settings& settings) {
  QJsonObject root{{"version", format_version},
                   {"geometry", QString::fromLatin1(settings.geometry.toBase64())},
                   {"timeline_shown", settings.timeline_shown},
                   {"source_share", settings.source_share},
                   {"theme", to_qt(theme_name(settings.theme))},
                   {"zoom", settings.zoom},
                   {"run_on_save", settings.run_on_save},
                   {"tab", settings.tab},
                   {"documents", QJsonArray::fromStringList(settings.documents)},
                   {"front_documents", QJsonArray::fromStringList(settings.front_documents)},
                   {"recent_files", QJsonArray::fromStringList(settings.recent_files)}};
  if (settings.timeline_height) root["timeline_height"] = *settings.timeline_height;
  std::error_code ignored;  // Writing then says what is wrong.
  fs::create_directories(file.parent_path(), ignored);
  return write_file(file, QJsonDocument(root).toJson().toStdString());
}

}  // namespace wattlab::ui
