#pragma once

#include "core/record/experiment.h"
#include "ui/workbench/text_file.h"

namespace wattlab::ui {

/// The unsaved text of a source that the chosen variant does not use.
struct SourceSetAside {
  std::string path;
  /// With the fingerprint of the file that the edits are based on.
  TextFile file;
};

/// What a document starts from: its files as they are stored, and any edits on top of them.
struct DocumentContents {
  lab::Experiment experiment;
  /// Of the chosen variant.
  TextFile source;
  TextFile toml;
  std::optional<std::string> edited_text;
  bool experiment_edited = false;
  /// Empty for the first.
  std::string variant;
  std::vector<SourceSetAside> set_aside;

  std::string_view text() const { return edited_text ? *edited_text : source.text; }
};

/// Reads an experiment or a bare source, on any thread.
Result<DocumentContents> read_document(const fs::path& path);
/// Takes `experiment` and `text` as unsaved edits, where they differ from the files. If a variant
/// has been applied to the experiment, as in a job, the file's other variants are kept.
Result<DocumentContents> read_document(lab::Experiment experiment, std::optional<std::string> text,
                                       std::string variant = {});
/// A packaged model's is empty.
Result<TextFile> read_source_file(const fs::path& source);

bool is_same_file(const fs::path& a, const fs::path& b);

}  // namespace wattlab::ui
