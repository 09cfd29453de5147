#pragma once

#include <QTimer>
#include <QWidget>
#include <functional>
#include <vector>

#include "ui/common/theme.h"

class QHBoxLayout;

namespace wattlab::ui {

class ToneLabel;

/// A tinted box with news that does not interrupt typing. Hidden until it has some.
class NoticeBar : public QWidget {
 public:
  struct Choice {
    QString label;
    std::function<void()> act;
  };

  explicit NoticeBar(const QString& name);

  /// Each choice is a button that also hides the bar. Without any, there is one to dismiss it.
  void tell(const QString& text, Tone colour, std::vector<Choice> choices = {});
  /// Good news, which goes by itself after a while.
  void mention(const QString& text);

 protected:
  void paintEvent(QPaintEvent* event) override;

 private:
  ToneLabel* text_;
  QHBoxLayout* row_;
  Tone tone_ = Tone::accent;
  QTimer fading_;
};

/// Lays the bars over the foot of `contents`, on one half of it, so that nothing moves when one
/// appears. This is all of `host`'s layout.
void float_notices(QWidget& host, QWidget* contents, std::initializer_list<NoticeBar*> bars,
                   Qt::AlignmentFlag half);

}  // namespace wattlab::ui
