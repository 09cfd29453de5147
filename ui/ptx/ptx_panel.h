#pragma once

#include <QTimer>
#include <optional>

#include "core/language/lua/preview.h"
#include "ui/workbench/kernel_panel.h"

class QScrollArea;

namespace wattlab::ui {

class LivePtx;
class SlowWork;
class StreamMap;
class TestList;

/// PTX, Lua and CUDA C++. The last two have their PTX beside them, made again at each edit.
class PtxPanel : public KernelPanel {
  Q_OBJECT

 public:
  explicit PtxPanel(Workspace& workspace);
  ~PtxPanel() override;

 signals:
  /// The PTX of the latest edit is shown, or why there is none.
  void previewed();

 private:
  bool is_lua() const { return chosen().language == lab::Language::lua; }
  bool has_preview() const { return is_lua() || chosen().language == lab::Language::cuda_cpp; }
  void go_to_line(int line);

  void adopt_source();
  void follow_edit();
  void start_preview();
  void show_preview(lab::Preview preview);

  LivePtx* live_ptx_;
  StreamMap* stream_map_;
  QScrollArea* streams_page_;
  TestList* tests_;
  QAction* run_tests_;

  /// What the latest preview was asked for.
  std::optional<std::pair<std::string, std::string>> previewed_input_;
  std::vector<ptx::dsl::ScriptName> names_;
  QTimer preview_timer_;
  /// A C++ compiler cannot be stopped, so one runs at a time.
  bool compiling_ = false;
  SlowWork* previews_;
};

}  // namespace wattlab::ui
