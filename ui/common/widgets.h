#pragma once

#include <QLabel>
#include <optional>

#include "ui/common/theme.h"

class QAbstractButton;

namespace wattlab::ui {

/// A label that never reads its text as HTML, in a tone that follows the theme.
class ToneLabel : public QLabel {
 public:
  explicit ToneLabel(const QString& text = {}, std::optional<Tone> colour = {});
  void set_tone(std::optional<Tone> colour);
  /// Makes it one line that takes whatever width there is. Text that is cut short is its tooltip.
  void elide();

 protected:
  bool event(QEvent* event) override;
  void paintEvent(QPaintEvent* event) override;

 private:
  std::optional<Tone> tone_;
  bool elides_ = false;
};

/// What an empty pane shows: centred, muted advice on what to do next.
ToneLabel* make_hint(const QString& text);

/// A button that looks like a link.
QAbstractButton* make_link(const QString& text);

/// `text` for a tooltip, which Qt would otherwise read as HTML.
QString plain_tooltip(const QString& text);

}  // namespace wattlab::ui
