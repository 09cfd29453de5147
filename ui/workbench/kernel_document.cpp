#include "ui/workbench/kernel_document.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/experiment.h"
#include "core/experiment/resolve.h"
#include "ui/common/theme.h"
#include "ui/editor/code_editor.h"
#include "ui/workbench/experiment_text.h"

namespace wattlab::ui {
namespace {

Result<TextFile> read_source_file(const fs::path& source) {
  return lab::is_packaged_model(source) ? TextFile{} : read_text_file(source);
}

bool differs_on_disk(const fs::path& path, const TextFile& known) {
  const Result<TextFile> stored = read_text_file(path);
  std::error_code ignored;
  return stored ? stored->fingerprint != known.fingerprint : fs::is_regular_file(path, ignored);
}

bool shares_a_panel(lab::Language a, lab::Language b) { return form_of(a) == form_of(b); }

}  // namespace

struct KernelDocument::Disk {
  Result<TextFile> source;
  Result<TextFile> toml;
  Besides besides = Besides::nothing;

  static Disk read(const fs::path& source, const fs::path& toml, Besides besides) {
    return {read_source_file(source), toml.empty() ? TextFile{} : read_text_file(toml), besides};
  }
};

struct KernelDocument::Findings {
  bool drop_edits = false;
  bool reloaded = false;
  QString conflict;
  QString trouble;
};

Result<DocumentContents> read_document(const fs::path& path) {
  DocumentContents contents;
  if (lab::is_experiment_file(path)) {
    contents.toml = TRY(read_text_file(path));
    contents.experiment = TRY(lab::parse_experiment({path, contents.toml.text}));
  } else {
    contents.experiment = TRY(lab::load_experiment(path));
  }
  contents.source = TRY(read_source_file(contents.experiment.source));
  return contents;
}

Result<DocumentContents> read_document(lab::Experiment experiment,
                                       std::optional<std::string> text) {
  Result<TextFile> source = read_source_file(experiment.source);
  if (!source && !text) return Failed(std::move(source.error()));
  DocumentContents contents{std::move(experiment), std::move(source).value_or(TextFile{})};
  if (text && *text != contents.source.text) contents.edited_text = std::move(text);
  if (const std::string& path = contents.experiment.path; !path.empty()) {
    contents.toml = read_text_file(path).value_or(TextFile{});
    const auto stored = lab::parse_experiment({path, contents.toml.text});
    contents.experiment_edited = !stored || !same_experiment(*stored, contents.experiment);
  }
  return contents;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return a == b || fs::equivalent(a, b, ignored);
}

KernelDocument::KernelDocument(CodeEditor& editor)
    : editor_(editor), watch_([this](const FileWatch::Paths& changed) { read_changes(changed); }) {
  connect(&editor, &CodeEditor::textChanged, this, &KernelDocument::changed);
  connect(&editor, &CodeEditor::modificationChanged, this, &KernelDocument::state_changed);
  connect(this, &KernelDocument::replaced, this, &KernelDocument::state_changed);
}

void KernelDocument::open(DocumentContents contents) {
  editor_.set_code(contents.text());
  experiment_ = std::move(contents.experiment);
  source_ = {{}, std::move(contents.source.format), contents.source.fingerprint};
  toml_ = std::move(contents.toml);
  text_departed_ = contents.edited_text.has_value();
  experiment_edited_ = contents.experiment_edited;
  only_followed_ = source_lost_ = toml_lost_ = false;
  watch_files();
  emit in_step();
  emit replaced();
}

std::string_view KernelDocument::text() const { return editor_.code(); }
bool KernelDocument::text_edited() const { return text_departed_ || editor_.isModified(); }

void KernelDocument::note_followed_edit() {
  only_followed_ = only_followed_ || !experiment_edited_;
  experiment_edited_ = true;
  watch_files();
  emit state_changed();
}

void KernelDocument::note_experiment_edit() {
  note_followed_edit();
  only_followed_ = false;
  emit changed();
}

void KernelDocument::adopt_source(TextFile file) {
  source_ = {{}, std::move(file.format), file.fingerprint};
  text_departed_ = source_lost_ = false;
  editor_.setModified(false);
}

void KernelDocument::note_saved() {
  watch_files();
  emit in_step();
  emit state_changed();
  emit saved();
}

Status KernelDocument::save_source(const fs::path& path) {
  const Result<lab::Language> language = lab::language_of(path);
  if (lab::is_packaged_model(path) || !language || *language != experiment_.language) {
    return fail(Location{path}, "the name's ending is not that of {} text",
                to_string(experiment_.language));
  }
  const QByteArray fingerprint = TRY(write_text_file(path, text(), source_.format));
  if (!is_same_file(experiment_.source, path)) {
    experiment_.source = path;
    only_followed_ = false;
    experiment_edited_ = experiment_edited_ || !experiment_.path.empty();
  }
  adopt_source({{}, source_.format, fingerprint});
  note_saved();
  return {};
}

Result<TextFile> KernelDocument::write_experiment(const lab::Experiment& experiment,
                                                  const fs::path& path) const {
  if (!lab::is_experiment_file(path)) {
    return fail(Location{path}, "an experiment's name must end in .toml");
  }
  // The file may have gained comments since it was read.
  TextFile file = read_text_file(experiment_.path).value_or(toml_);
  file.text = TRY(rewrite_experiment({experiment_.path, file.text}, experiment, path));
  file.fingerprint = TRY(write_text_file(path, file.text, file.format));
  return file;
}

Status KernelDocument::save_experiment(const fs::path& path) {
  toml_ = TRY(write_experiment(experiment_, path));
  experiment_.path = path;
  experiment_edited_ = toml_lost_ = false;
  note_saved();
  return {};
}

Status KernelDocument::save_as(const lab::Experiment& moved) {
  const QByteArray fingerprint = TRY(write_text_file(moved.source, text(), source_.format));
  toml_ = TRY(write_experiment(moved, moved.path));
  experiment_ = moved;
  experiment_edited_ = toml_lost_ = false;
  adopt_source({{}, source_.format, fingerprint});
  note_saved();
  return {};
}

bool KernelDocument::source_changed_on_disk() const {
  return differs_on_disk(experiment_.source, source_);
}

bool KernelDocument::experiment_changed_on_disk() const {
  return differs_on_disk(experiment_.path, toml_);
}

void KernelDocument::watch_files() {
  // What is being read may be older than what has just been saved.
  reading_.cancel();
  watch_.watch([job = std::make_shared<const lab::Job>(lab::Job{.experiment = experiment_})] {
    return lab::paths_of(lab::list_files(*job));
  });
}

void KernelDocument::read_changes(const FileWatch::Paths& changed) {
  Besides besides = Besides::nothing;
  for (const fs::path& file : changed) {
    if (file == experiment_.path) continue;
    if (file == experiment_.source && !lab::is_packaged_model(file)) continue;
    const bool model = info_of(experiment_.language).parts == lab::Parts::weights &&
                       to_lower(file.extension().string()) != ".npy";
    besides = std::max(besides, model ? Besides::model : Besides::inputs);
  }
  reading_.start([source = experiment_.source, toml = experiment_.path,
                  besides](const std::stop_token&) { return Disk::read(source, toml, besides); },
                 [this](Disk disk) { follow(std::move(disk), false); });
}

void KernelDocument::reload() {
  reading_.cancel();
  follow(Disk::read(experiment_.source, experiment_.path, Besides::nothing), true);
}

void KernelDocument::keep_edits() {
  if (!source_in_conflict_.isEmpty()) {
    source_.fingerprint = std::exchange(source_in_conflict_, {});
    text_departed_ = true;
  }
  if (!toml_in_conflict_.isEmpty()) {
    toml_.fingerprint = std::exchange(toml_in_conflict_, {});
    experiment_edited_ = true;
  }
  emit changed();
}

void KernelDocument::follow(Disk disk, bool drop_edits) {
  Findings findings{drop_edits};
  source_in_conflict_.clear();
  toml_in_conflict_.clear();
  follow_source(std::move(disk.source), findings);
  follow_experiment(std::move(disk.toml), findings);
  if (disk.besides == Besides::inputs) emit changed();
  if (disk.besides == Besides::model) {
    // A packaged model's text is printed anew once the editor is empty.
    if (lab::is_packaged_model(experiment_.source) && !text_edited()) editor_.set_code({});
    emit replaced();
  }
  emit state_changed();
  if (!findings.conflict.isEmpty()) {
    emit conflicted(findings.conflict);
  } else if (!findings.trouble.isEmpty()) {
    emit troubled(findings.trouble);
  } else {
    emit in_step();
    if (findings.reloaded || disk.besides != Besides::nothing) emit reloaded();
  }
}

void KernelDocument::follow_source(Result<TextFile> file, Findings& findings) {
  source_lost_ = !file;
  if (!file) {
    findings.trouble = QString("%1: %2. Save writes it again.")
                           .arg(file_name(experiment_.source), to_qt(file.error().message()));
  } else if (file->fingerprint != source_.fingerprint) {
    const bool same_text = file->text == text();
    if (!same_text && text_edited() && !findings.drop_edits) {
      source_in_conflict_ = file->fingerprint;
      findings.conflict = file_name(experiment_.source);
      return;
    }
    editor_.edit_to(file->text);
    adopt_source(std::move(*file));
    findings.reloaded = !same_text;
  }
}

void KernelDocument::follow_experiment(Result<TextFile> file, Findings& findings) {
  const QString name = file_name(experiment_.path);
  const auto give_up = [&](const std::string& reason) {
    findings.trouble = QString("%1 was not reloaded: %2").arg(name, to_qt(reason));
  };
  toml_lost_ = !file;
  if (!file) return give_up(file.error().message());
  if (file->fingerprint == toml_.fingerprint) return;
  auto stored = lab::parse_experiment({experiment_.path, file->text});
  if (!stored) {
    return give_up(fmt::format("line {}: {}",
                               stored.error().diagnostics.front().location.position.line,
                               stored.error().message()));
  }
  const bool same_source = is_same_file(stored->source, experiment_.source);
  const bool costs_an_edit =
      (experiment_edited_ && !only_followed_ && !same_experiment(*stored, experiment_)) ||
      (!same_source && text_edited());
  if (costs_an_edit && !findings.drop_edits) {
    toml_in_conflict_ = file->fingerprint;
    findings.conflict += findings.conflict.isEmpty() ? name : " and " + name;
    return;
  }
  if (same_source) {
    experiment_ = std::move(*stored);
    toml_ = std::move(*file);
    experiment_edited_ = false;
    watch_files();
    emit replaced();
  } else if (!shares_a_panel(stored->language, experiment_.language)) {
    return give_up("its source is now in another language, so close it and open it again");
  } else if (auto contents = read_document(path())) {
    open(std::move(*contents));
    findings = {};
  } else {
    return give_up(contents.error().text());
  }
  findings.reloaded = true;
}

}  // namespace wattlab::ui
