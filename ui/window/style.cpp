#include "ui/window/style.h"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>

#include "ui/common/theme.h"

namespace wattlab::ui {
namespace {

/// The window's colour, that far towards the text's.
QColor shade(const QStyleOption& option, double amount) {
  return blend(option.palette.color(QPalette::Window),
               QApplication::palette().color(QPalette::Text), amount);
}

QColor hairline(const QStyleOption& option) { return shade(option, 0.14); }

bool has(const QStyleOption& option, QStyle::State flags) { return option.state.testFlags(flags); }

void draw_box(QPainter& painter, const QRectF& area, const QBrush& fill, const QPen& edge,
              double radius = 4) {
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(edge);
  painter.setBrush(fill);
  painter.drawRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
  painter.restore();
}

void underline(QPainter& painter, const QRect& area, const QColor& colour, int weight = 1) {
  painter.fillRect(area.left(), area.bottom() + 1 - weight, area.width(), weight, colour);
}

void draw_button(const QStyleOption& option, QPainter& painter) {
  const auto* push = qstyleoption_cast<const QStyleOptionButton*>(&option);
  const bool is_enabled = has(option, QStyle::State_Enabled);
  const bool is_default = push && push->features.testFlag(QStyleOptionButton::DefaultButton);
  const bool is_focused = has(option, QStyle::State_HasFocus | QStyle::State_KeyboardFocusChange);
  const bool is_bare = has(option, QStyle::State_AutoRaise);
  QColor fill = is_dark_theme() ? shade(option, 0.05) : option.palette.color(QPalette::Base);
  if (is_enabled && has(option, QStyle::State_MouseOver)) fill = shade(option, 0.09);
  if (has(option, QStyle::State_On) || is_default) fill = blend(fill, tone(Tone::accent), 0.16);
  if (has(option, QStyle::State_Sunken)) fill = shade(option, 0.16);
  const QColor edge = is_focused || (is_default && is_enabled)
                          ? tone(Tone::accent)
                          : (is_bare ? fill : shade(option, is_enabled ? 0.22 : 0.1));
  draw_box(painter, option.rect, fill, edge);
}

void draw_check_box(const QStyleOption& option, QPainter& painter) {
  const QColor paper = option.palette.color(QPalette::Base);
  if (!has(option, QStyle::State_On))
    return draw_box(painter, option.rect, paper, shade(option, 0.45), 3);
  const QColor fill = has(option, QStyle::State_Enabled) ? tone(Tone::accent) : shade(option, 0.3);
  draw_box(painter, option.rect, fill, fill, 3);
  painter.save();
  painter.setRenderHint(QPainter::Antialiasing);
  painter.translate(option.rect.topLeft());
  painter.scale(option.rect.width(), option.rect.height());
  painter.setPen(QPen(paper, 0.13, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
  painter.drawPolyline(QPolygonF({{0.26, 0.52}, {0.43, 0.69}, {0.74, 0.32}}));
  painter.restore();
}

class FlatStyle : public QProxyStyle {
 public:
  FlatStyle() : QProxyStyle("Fusion") {}

  int pixelMetric(PixelMetric metric, const QStyleOption* option,
                  const QWidget* widget) const override {
    switch (metric) {
      case PM_SplitterWidth:
        return 1;
      case PM_ScrollBarExtent:
        return 11;
      case PM_TabBarTabHSpace:
        return 16;
      case PM_TabBarTabVSpace:
        return 12;
      case PM_TabBarTabOverlap:
      case PM_TabBarTabShiftVertical:
        return 0;
      case PM_ToolBarItemSpacing:
        return 2;
      case PM_ToolBarSeparatorExtent:
        return 11;
      default:
        return QProxyStyle::pixelMetric(metric, option, widget);
    }
  }

  QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& contents,
                         const QWidget* widget) const override {
    // Fusion's would cut off the last letter.
    const QSize more(type == CT_ComboBox ? 4 : 0, 0);
    return QProxyStyle::sizeFromContents(type, option, contents, widget) + more;
  }

  int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                QStyleHintReturn* more) const override {
    if (hint == SH_EtchDisabledText || hint == SH_DialogButtonBox_ButtonsHaveIcons) return 0;
    if (hint == SH_Table_GridLineColor && option) return static_cast<int>(tone(Tone::grid).rgb());
    return QProxyStyle::styleHint(hint, option, widget, more);
  }

  void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                     const QWidget* widget) const override {
    const QRect& area = option->rect;
    switch (element) {
      case PE_PanelButtonCommand:
        return draw_button(*option, *painter);
      case PE_IndicatorCheckBox:
        return draw_check_box(*option, *painter);
      case PE_FrameTabBarBase:
        return underline(*painter, area, hairline(*option));
      case PE_Frame:
      case PE_FrameTabWidget:
        return draw_box(*painter, area, Qt::NoBrush, hairline(*option), 0);
      case PE_PanelMenu:
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        return draw_box(*painter, area, Qt::NoBrush, shade(*option, 0.3), 0);
      case PE_FrameLineEdit:
        return draw_box(*painter, area, Qt::NoBrush,
                        has(*option, State_HasFocus) ? tone(Tone::accent) : shade(*option, 0.22),
                        3);
      case PE_IndicatorToolBarSeparator:
        return painter->fillRect(area.center().x(), area.top() + 5, 1, area.height() - 10,
                                 hairline(*option));
      default:
        QProxyStyle::drawPrimitive(element, option, painter, widget);
    }
  }

  void drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                   const QWidget* widget) const override {
    const QRect& area = option->rect;
    switch (element) {
      case CE_TabBarTabShape:
        if (has(*option, State_MouseOver)) painter->fillRect(area, shade(*option, 0.06));
        if (has(*option, State_Selected)) underline(*painter, area, tone(Tone::accent), 2);
        return;
      case CE_TabBarTabLabel: {
        QStyleOptionTab tab = *qstyleoption_cast<const QStyleOptionTab*>(option);
        if (!has(tab, State_Selected))
          tab.palette.setColor(QPalette::WindowText, tone(Tone::muted));
        return QProxyStyle::drawControl(element, &tab, painter, widget);
      }
      case CE_Splitter:
        return painter->fillRect(
            area, has(*option, State_MouseOver) ? tone(Tone::accent) : shade(*option, 0.2));
      case CE_ToolBar:
      case CE_MenuBarEmptyArea:
        return;
      case CE_MenuBarItem:
        if (has(*option, State_Selected)) draw_box(*painter, area, shade(*option, 0.12), Qt::NoPen);
        return drawItemText(painter, area, Qt::AlignCenter | Qt::TextShowMnemonic, option->palette,
                            has(*option, State_Enabled),
                            qstyleoption_cast<const QStyleOptionMenuItem*>(option)->text,
                            QPalette::WindowText);
      case CE_HeaderSection:
      case CE_HeaderEmptyArea:
        painter->fillRect(area, option->palette.window());
        if (element == CE_HeaderSection)
          painter->fillRect(area.right(), area.top(), 1, area.height(), shade(*option, 0.08));
        return underline(*painter, area, hairline(*option));
      default:
        QProxyStyle::drawControl(element, option, painter, widget);
    }
  }

  void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option,
                          QPainter* painter, const QWidget* widget) const override {
    if (control != CC_ScrollBar)
      return QProxyStyle::drawComplexControl(control, option, painter, widget);
    const QRect slider = subControlRect(control, option, SC_ScrollBarSlider, widget);
    if (slider == option->rect) return;
    draw_box(*painter, slider.adjusted(2, 2, -2, -2),
             shade(*option, has(*option, State_MouseOver) ? 0.45 : 0.25), Qt::NoPen, 3);
  }

  /// A scroll bar has no arrows.
  QRect subControlRect(ComplexControl control, const QStyleOptionComplex* option, SubControl part,
                       const QWidget* widget) const override {
    const auto* bar = qstyleoption_cast<const QStyleOptionSlider*>(option);
    if (control != CC_ScrollBar || bar == nullptr)
      return QProxyStyle::subControlRect(control, option, part, widget);
    const bool is_across = bar->orientation == Qt::Horizontal;
    const QSize size = is_across ? bar->rect.size() : bar->rect.size().transposed();
    const double all = std::max(1.0, 1.0 * bar->maximum - bar->minimum + bar->pageStep);
    const int fair =
        bar->maximum > bar->minimum ? qRound(bar->pageStep / all * size.width()) : size.width();
    const int length = std::min(size.width(), std::max(28, fair));
    const int start = sliderPositionFromValue(bar->minimum, bar->maximum, bar->sliderPosition,
                                              size.width() - length, bar->upsideDown);
    const auto stretch = [&](int from, int to) {
      return is_across ? QRect(from, 0, to - from, size.height())
                       : QRect(0, from, size.height(), to - from);
    };
    if (part == SC_ScrollBarSlider) return stretch(start, start + length);
    if (part == SC_ScrollBarSubPage) return stretch(0, start);
    if (part == SC_ScrollBarAddPage) return stretch(start + length, size.width());
    return part == SC_ScrollBarGroove ? bar->rect : QRect();
  }
};

}  // namespace

void install_style() {
  if (dynamic_cast<FlatStyle*>(QApplication::style()) == nullptr)
    QApplication::setStyle(new FlatStyle);
}

}  // namespace wattlab::ui
