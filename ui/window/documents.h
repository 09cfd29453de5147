#pragma once

#include <QObject>
#include <array>
#include <deque>
#include <set>

#include "ui/window/documents_tab.h"
#include "ui/workbench/kernel_document.h"
#include "ui/workbench/kernel_panel.h"

namespace wattlab::ui {

class ProgressLine;

/// Every open document, and how they come and go.
class Documents : public QObject {
  Q_OBJECT

 public:
  using Read = std::function<Result<DocumentContents>()>;
  using Done = std::function<void(Result<KernelPanel*>)>;

  /// The caller gives the three tabs and the progress line a parent.
  explicit Documents(Workspace& workspace);

  const std::array<DocumentsTab*, 3>& tabs() const { return tabs_; }
  DocumentsTab& tabs_for(lab::Language language) const;
  ProgressLine* progress() const { return progress_; }
  std::vector<KernelPanel*> all() const;
  /// The document of that experiment, or else one with that source.
  KernelPanel* find(const fs::path& path) const;

  /// Puts the contents in a new panel, or in place of an example that was never touched.
  KernelPanel& add(DocumentContents contents);
  /// The same, in turn and without stalling the window. `read` runs on another thread, and `done`
  /// is not called if the user cancels. A `file` that is open by then is not opened again.
  void load(const fs::path& file, Read read, Done done);
  bool loading() const { return !requests_.empty(); }
  /// Gives a tab that has never held a document its first example.
  void fill(DocumentsTab& tabs);
  /// Offers to save unsaved work first. False if the user backs out.
  bool close(KernelPanel& panel);

  /// Whether it is an example that has not been edited, run or kept.
  bool gives_way(KernelPanel& panel) const { return untouched_.contains(&panel); }
  void keep(KernelPanel& panel) { untouched_.erase(&panel); }

 signals:
  void added(wattlab::ui::KernelPanel* panel);
  void removing(wattlab::ui::KernelPanel* panel);
  /// The user is about to be asked about this document.
  void attention_needed(wattlab::ui::KernelPanel* panel);

 private:
  struct Request {
    fs::path file;
    Read read;
    Done done;
  };

  std::unique_ptr<KernelPanel> make_panel(lab::Language language) const;
  KernelPanel& add(std::unique_ptr<KernelPanel> panel, DocumentContents contents);
  void remove(KernelPanel& panel);
  void start_request();
  void feed_editor();
  void finish_request(Result<KernelPanel*> outcome);
  void drop_request();

  Workspace& workspace_;
  std::array<DocumentsTab*, 3> tabs_;
  ProgressLine* progress_;
  std::set<KernelPanel*> untouched_;

  std::deque<Request> requests_;
  Background reading_;
  DocumentContents arriving_;
  std::unique_ptr<KernelPanel> arriving_panel_;
  QTimer feeding_;
};

}  // namespace wattlab::ui
