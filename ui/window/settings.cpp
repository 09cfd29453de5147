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

QStringList texts_in(const QJsonValue& list) {
  constexpr qsizetype most = 100;
  QStringList texts;
  for (const QJsonValueRef item : list.toArray()) {
    if (!item.toString().isEmpty() && texts.size() < most) texts << item.toString();
  }
  return texts;
}

PaneLayout layout_in(const QJsonValue& columns) {
  const auto size_in = [](const QJsonValue& size) { return std::clamp(size.toInt(500), 1, 1000); };
  PaneLayout layout;
  for (const QJsonValueRef item : columns.toArray()) {
    const QJsonObject column = item.toObject();
    layout.columns.push_back({{}, size_in(column["width"])});
    for (const QJsonValueRef part : column["panes"].toArray()) {
      const QJsonObject pane = part.toObject();
      layout.columns.back().panes.push_back({texts_in(pane["pages"]), size_in(pane["height"])});
    }
  }
  return layout;
}

QJsonArray to_json(const PaneLayout& layout) {
  QJsonArray columns;
  for (const auto& [panes, width] : layout.columns) {
    QJsonArray parts;
    for (const auto& [pages, height] : panes)
      parts << QJsonObject{{"pages", QJsonArray::fromStringList(pages)}, {"height", height}};
    columns << QJsonObject{{"panes", parts}, {"width", width}};
  }
  return columns;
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
  settings.timeline_folded = root["timeline_folded"].toBool(true);
  settings.monitor = root["monitor"].toObject();
  if (const double share = root["source_share"].toDouble(); share > 0 && share < 1) {
    settings.source_share = share;
  }
  const QJsonObject panes = root["panes"].toObject();
  for (const QString& tab : panes.keys()) settings.panes[tab] = layout_in(panes[tab]);
  settings.theme = parse_theme(root["theme"].toString().toStdString()).value_or(Theme::system);
  settings.zoom = root["zoom"].toInt();
  settings.run_on_save = root["run_on_save"].toBool();
  settings.tab = root["tab"].toString();
  settings.documents = texts_in(root["documents"]);
  settings.front_documents = texts_in(root["front_documents"]);
  settings.recent_files = texts_in(root["recent_files"]);
  return settings;
}

Status write_settings(const fs::path& file, const Settings& settings) {
  QJsonObject root{{"version", format_version},
                   {"geometry", QString::fromLatin1(settings.geometry.toBase64())},
                   {"timeline_shown", settings.timeline_shown},
                   {"timeline_folded", settings.timeline_folded},
                   {"monitor", settings.monitor},
                   {"source_share", settings.source_share},
                   {"theme", to_qt(theme_name(settings.theme))},
                   {"zoom", settings.zoom},
                   {"run_on_save", settings.run_on_save},
                   {"tab", settings.tab},
                   {"documents", QJsonArray::fromStringList(settings.documents)},
                   {"front_documents", QJsonArray::fromStringList(settings.front_documents)},
                   {"recent_files", QJsonArray::fromStringList(settings.recent_files)}};
  QJsonObject panes;
  for (const auto& [tab, layout] : settings.panes) panes[tab] = to_json(layout);
  root["panes"] = panes;
  if (settings.timeline_height) root["timeline_height"] = *settings.timeline_height;
  std::error_code ignored;  // Writing then says what is wrong.
  fs::create_directories(file.parent_path(), ignored);
  return write_file(file, QJsonDocument(root).toJson().toStdString());
}

}  // namespace wattlab::ui
