#pragma once

#include <QTimer>
#include <QWidget>
#include <functional>
#include <vector>

#include "ui/common/theme.h"

class QHBoxLayout;

namespace wattlab::ui {

class ToneLabel;

/// A tinted strip with news that does not interrupt typing. Hidden until it has some.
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

}  // namespace wattlab::ui
