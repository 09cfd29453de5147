#pragma once

#include <QWidget>

#include "core/language/lua/preview.h"
#include "ui/common/widgets.h"
#include "ui/editor/code_editor.h"

namespace wattlab::ui {

/// The PTX that a source makes. The cursor in either lights the matching lines of the other.
class LivePtx : public QWidget {
  Q_OBJECT

 public:
  explicit LivePtx(CodeEditor& source);

  void clear();
  /// Where the preview has no PTX, the last good one stays, marked as out of date.
  void show_preview(const lab::Preview& preview);
  /// Lines have moved, so nothing is lit until the next preview.
  void forget_origins();

 private:
  void follow_source();
  void follow_ptx();

  CodeEditor& source_;
  CodeEditor* ptx_;
  ToneLabel* status_;
  std::vector<std::vector<int>> origins_;
};

}  // namespace wattlab::ui
