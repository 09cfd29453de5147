#pragma once

#include <QMenu>

#include "ui/data/slow_work.h"
#include "ui/mil/document.h"

namespace wattlab::ui {

class KernelPanel;

/// Offers the cures that a model needs. A rewrite reaches the editor once it has been checked.
class RewriteMenu : public QMenu {
 public:
  /// `progress` follows the check.
  RewriteMenu(KernelPanel& panel, SlowWork& progress);

  void show_document(DocumentPointer document);
  void rewrite_node(mil::NodeId node);

 private:
  struct Checked;

  void start(mil::WantedCures wanted);
  void finish(const std::string& old_text, const Result<Checked>& checked);

  KernelPanel& panel_;
  SlowWork& progress_;
  DocumentPointer document_;
};

}  // namespace wattlab::ui
