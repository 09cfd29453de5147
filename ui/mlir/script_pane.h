#pragma once

#include <QWidget>

#include "core/base/diagnostic.h"
#include "ui/workbench/text_file.h"

namespace wattlab::ui {

class CodeEditor;
class KernelDocument;
class ToneLabel;

/// Edits the experiment's transform script, and hides while there is none. The document keeps
/// what is unsaved, so that it is saved and recovered with the rest.
class ScriptPane : public QWidget {
 public:
  explicit ScriptPane(KernelDocument& document);

  /// A runner reads the script from its file. This writes over no change by another program.
  Status save();
  /// Marks those that are in the script.
  void show_diagnostics(const Diagnostics& all);

 protected:
  void resizeEvent(QResizeEvent* event) override;

 private:
  const std::string& path() const;
  void load();
  void show_title();

  KernelDocument& document_;
  ToneLabel* title_;
  CodeEditor* editor_;
  std::string loaded_path_;
  /// Without its text, which the editor has.
  TextFile file_;
  bool is_loading_ = false;
};

}  // namespace wattlab::ui
