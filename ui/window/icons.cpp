#include "ui/window/icons.h"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QPixmapCache>
#include <QSvgRenderer>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

class ThemedDrawing : public QIconEngine {
 public:
  explicit ThemedDrawing(fs::path file) : file_(std::move(file)) {}

  QIconEngine* clone() const override { return new ThemedDrawing(file_); }

  void paint(QPainter* painter, const QRect& area, QIcon::Mode mode, QIcon::State state) override {
    painter->drawPixmap(area,
                        pixmap(area.size() * painter->device()->devicePixelRatio(), mode, state));
  }

  QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State /*state*/) override {
    const QColor ink = QApplication::palette().color(QPalette::Text);
    const bool is_disabled = mode == QIcon::Disabled;
    const QString key = to_qt(fmt::format("{} {} {} {} {}", file_.string(), size.width(),
                                          size.height(), is_disabled, ink.rgb()));
    QPixmap picture;
    if (size.isEmpty() || QPixmapCache::find(key, &picture)) return picture;
    constexpr std::size_t largest = 1 << 20;
    QByteArray text = QByteArray::fromStdString(read_file(file_, largest).value_or(""));
    for (const auto& [drawn, shown] : {std::pair("#1F2328", ink),
                                       {"#126AE1", tone(Tone::accent)},
                                       {"#007059", tone(Tone::good)},
                                       {"#8C0200", tone(Tone::bad)},
                                       {"#D86104", series_colour(1)}}) {
      text.replace(drawn, (is_disabled ? ink : shown).name().toLatin1());
    }
    picture = QPixmap(size);
    picture.fill(Qt::transparent);
    QPainter painter(&picture);
    QSvgRenderer(text).render(&painter);
    if (is_disabled) {
      painter.setCompositionMode(QPainter::CompositionMode_DestinationIn);
      painter.fillRect(picture.rect(), QColor(0, 0, 0, 90));
    }
    painter.end();
    QPixmapCache::insert(key, picture);
    return picture;
  }

 private:
  fs::path file_;
};

}  // namespace

QIcon themed_drawing(const fs::path& file) { return QIcon(new ThemedDrawing(file)); }

QIcon icon_named(std::string_view name) {
  return themed_drawing(resource_folder() / "icons" / fmt::format("{}.svg", name));
}

QIcon application_icon() { return QIcon(to_qt((resource_folder() / "wattlab.svg").string())); }

}  // namespace wattlab::ui
