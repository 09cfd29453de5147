#pragma once

#include <QObject>

#include "ui/workbench/document_contents.h"
#include "ui/workbench/file_watch.h"

namespace wattlab::ui {

class CodeEditor;

/// A source in an editor and its experiment, and how the two stand to their files.
class KernelDocument : public QObject {
  Q_OBJECT

 public:
  explicit KernelDocument(CodeEditor& editor);

  void open(DocumentContents contents);
  /// The experiment's file, or the source if it is bare.
  fs::path path() const { return experiment_.location().file; }
  /// With all its variants.
  const lab::Experiment& experiment() const { return experiment_; }
  /// Follow a change with `note_experiment_edit`.
  lab::Experiment& experiment() { return experiment_; }
  void note_experiment_edit();
  /// The same for a change that only follows an edit of the text, and so is no news to a check.
  void note_followed_edit();
  /// The experiment with the chosen variant applied. The editor has its source.
  const lab::Experiment& chosen() const { return chosen_; }
  /// Follow a change with `fold_chosen`, which carries it over to the experiment.
  lab::Experiment& chosen() { return chosen_; }
  void fold_chosen();
  /// Sets unsaved text aside if the variant has another source. After a failure, nothing changes.
  Status choose_variant(std::string_view name);
  std::string_view text() const;
  const std::vector<SourceSetAside>& set_aside() const { return set_aside_; }
  /// Null unless that source has unsaved text which is not in the editor.
  const SourceSetAside* find_set_aside(const fs::path& source) const;
  /// Sets aside the text of a file that is edited elsewhere, as the transform script is.
  void keep_unsaved(SourceSetAside edited);

  /// Also true once the file is gone, since closing would then lose the text.
  bool source_modified() const { return text_edited() || source_lost_; }
  bool experiment_modified() const { return experiment_edited_ || toml_lost_; }
  bool modified() const {
    return source_modified() || experiment_modified() || !set_aside_.empty();
  }
  /// Of the files that the edits are based on.
  const QByteArray& source_fingerprint() const { return source_.fingerprint; }
  const QByteArray& toml_fingerprint() const { return toml_.fingerprint; }

  /// After a failure, the document is as it was.
  Status save_source(const fs::path& path);
  Status save_set_aside(const fs::path& source);
  Status save_experiment(const fs::path& path);
  /// Saves all parts at the paths in `moved`, which differs from the experiment only in paths.
  Status save_as(const lab::Experiment& moved);
  /// Whether another program has written the file since it was read or saved here.
  bool source_changed_on_disk(const fs::path& source) const;
  bool experiment_changed_on_disk() const;

  /// While it is watched, a document follows its files unless that would cost an edit.
  void set_watched(bool watched) { watch_.set_paused(!watched); }
  /// Adds those of a run's files that only unsaved text names.
  void watch_also(std::vector<fs::path> files);
  /// The two ways out of a conflict. Undo brings back text that was reloaded over.
  void reload();
  void keep_edits();

 signals:
  /// The experiment is a new one, after opening or reloading.
  void replaced();
  /// Another variant has been chosen, which is no edit.
  void variant_chosen(bool has_another_source);
  /// The text or the experiment has been edited, or an input has changed.
  void changed();
  void saved();
  /// The paths, or whether it is modified, may have changed.
  void state_changed();
  /// It has taken over a change on disk.
  void reloaded();
  /// That file has changed both here and on disk.
  void conflicted(const QString& name);
  /// The files cannot be followed.
  void troubled(const QString& reason);
  /// There is no conflict and no trouble.
  void in_step();

 private:
  /// What has changed on disk, other than the source's text and the experiment.
  enum class Besides { nothing, inputs, model };
  struct Disk;
  struct Findings;

  bool text_edited() const;
  void note_saved();
  void adopt_source(TextFile file);
  void rederive_chosen();
  Status switch_source(const std::string& path);
  bool has_edits_outside(const lab::Experiment& other) const;
  Result<TextFile> write_experiment(const lab::Experiment& experiment, const fs::path& path) const;
  void watch_files();
  void read_changes(const FileWatch::Paths& changed);
  void follow(Disk disk, bool drop_edits);
  void follow_source(Result<TextFile> file, Findings& findings);
  void follow_experiment(Result<TextFile> file, Findings& findings);

  CodeEditor& editor_;
  lab::Experiment experiment_;
  lab::Experiment chosen_;
  std::vector<SourceSetAside> set_aside_;
  /// Without its text, which the editor has.
  TextFile source_;
  TextFile toml_;
  /// The text differs from the file even where the editor's history starts.
  bool text_departed_ = false;
  bool experiment_edited_ = false;
  /// Its edits have only followed the signature, so a reload may drop them.
  bool only_followed_ = false;
  bool source_lost_ = false;
  bool toml_lost_ = false;
  QByteArray source_in_conflict_;
  QByteArray toml_in_conflict_;
  std::vector<fs::path> also_watched_;
  FileWatch watch_;
  Background reading_;
};

}  // namespace wattlab::ui
