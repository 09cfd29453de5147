#pragma once

#include <QObject>
#include <QThreadPool>
#include <QTimer>
#include <map>

#include "core/base/descriptor.h"
#include "ui/workbench/kernel_document.h"

namespace wattlab::ui {

/// Keeps a copy of each document's unsaved edits. A window has a folder of its own and holds a
/// lock on it, so a folder without a lock is what a dead window left.
class Recovery : public QObject {
  Q_OBJECT

 public:
  explicit Recovery(const fs::path& root);
  /// Writes what is pending, and leaves the files for the next start.
  ~Recovery() override;

  /// Moves the files of dead windows to this one's folder.
  std::vector<fs::path> claim_orphans();
  /// Takes a file that cannot be read out of the way, and gives its new path.
  fs::path set_aside(const fs::path& file) const;

  void follow(KernelDocument& document);
  /// Makes `file`, which the document came from, the one that keeps its edits.
  void attach(KernelDocument& document, const fs::path& file);
  /// The user has given up the document's edits.
  void forget(KernelDocument& document);
  /// Returns once every edit so far is on disk.
  void flush();

 signals:
  /// Only for the first failure.
  void failed(const QString& reason);

 private:
  struct Entry {
    fs::path file;
    bool stale = true;
    bool stored = false;
  };

  Status make_folder();
  void write_stale();
  void store(const KernelDocument& document, Entry& entry);
  void erase(Entry& entry);
  void report(const Status& status);

  fs::path root_;
  fs::path folder_;
  Descriptor lock_;
  std::map<KernelDocument*, Entry> entries_;
  bool reported_ = false;
  QTimer pause_;
  /// One thread, so that writing and removing a file happen in order.
  QThreadPool writer_;
};

/// Fails as `unavailable` for a file that only a later release can read.
Result<DocumentContents> read_recovery_file(const fs::path& file);

}  // namespace wattlab::ui
