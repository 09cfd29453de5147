#include "ui/workbench/kernel_document.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/content.h"
#include "core/experiment/resolve.h"
#include "ui/common/theme.h"
#include "ui/editor/code_editor.h"
#include "ui/workbench/experiment_text.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {
namespace {

bool differs_on_disk(const fs::path& path, const TextFile& known) {
  const Result<TextFile> stored = read_text_file(path);
  std::error_code ignored;
  return stored ? stored->fingerprint != known.fingerprint : fs::is_regular_file(path, ignored);
}

bool shares_a_panel(lab::Language a, lab::Language b) { return form_of(a) == form_of(b); }

bool has_source(const lab::Experiment& whole, const fs::path& source) {
  return is_same_file(whole.mlir.transform, source) ||
         std::ranges::any_of(sources_of(whole),
                             [&](const fs::path& own) { return is_same_file(own, source); });
}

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

KernelDocument::KernelDocument(CodeEditor& editor)
    : editor_(editor), watch_([this](const FileWatch::Paths& changed) { read_changes(changed); }) {
  connect(&editor, &CodeEditor::textChanged, this, &KernelDocument::changed);
  connect(&editor, &CodeEditor::modificationChanged, this, &KernelDocument::state_changed);
  connect(this, &KernelDocument::replaced, this, &KernelDocument::state_changed);
}

void KernelDocument::open(DocumentContents contents) {
  editor_.set_code(contents.text());
  experiment_ = std::move(contents.experiment);
  chosen_ = with_variant(experiment_, contents.variant);
  set_aside_ = std::move(contents.set_aside);
  also_watched_.clear();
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

void KernelDocument::rederive_chosen() { chosen_ = with_variant(experiment_, chosen_.variant); }

void KernelDocument::fold_chosen() {
  fold_variant(experiment_, chosen_);
  rederive_chosen();
}

const SourceSetAside* KernelDocument::find_set_aside(const fs::path& source) const {
  const auto found = std::ranges::find_if(
      set_aside_, [&](const SourceSetAside& one) { return is_same_file(one.path, source); });
  return found == set_aside_.end() ? nullptr : &*found;
}

void KernelDocument::keep_unsaved(SourceSetAside edited) {
  std::erase_if(set_aside_, [&](const auto& one) { return is_same_file(one.path, edited.path); });
  set_aside_.push_back(std::move(edited));
  emit changed();
  emit state_changed();
}

Status KernelDocument::switch_source(const std::string& path) {
  const SourceSetAside* edited = find_set_aside(path);
  TextFile file = edited != nullptr ? edited->file : TRY(read_source_file(path));
  const bool is_edited = edited != nullptr;
  if (is_edited) set_aside_.erase(set_aside_.begin() + (edited - set_aside_.data()));
  if (source_modified()) {
    set_aside_.push_back(
        {chosen_.source, {std::string(text()), source_.format, source_.fingerprint}});
  }
  editor_.set_code(file.text);
  adopt_source(std::move(file));
  text_departed_ = is_edited;
  source_in_conflict_.clear();
  also_watched_.clear();
  return {};
}

Status KernelDocument::choose_variant(std::string_view name) {
  lab::Experiment next = experiment_;
  TRY(lab::choose_variant(next, name));
  if (next.variant == chosen_.variant) return {};
  const bool has_another_source = !is_same_file(next.source, chosen_.source);
  if (has_another_source) TRY(switch_source(next.source));
  chosen_ = std::move(next);
  watch_files();
  if (has_another_source) emit in_step();
  emit variant_chosen(has_another_source);
  emit state_changed();
  return {};
}

void KernelDocument::note_followed_edit() {
  rederive_chosen();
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
  rederive_chosen();
  watch_files();
  emit in_step();
  emit state_changed();
  emit saved();
}

Status KernelDocument::save_source(const fs::path& path) {
  const Result<lab::Language> language = lab::language_of(path);
  if (lab::is_packaged_model(path) || !language || *language != chosen_.language) {
    return fail(Location{path}, "the name's ending is not that of {} text",
                to_string(chosen_.language));
  }
  const QByteArray fingerprint = TRY(write_text_file(path, text(), source_.format));
  if (!is_same_file(chosen_.source, path)) {
    for_each_source(experiment_, [&](std::string& source) {
      if (is_same_file(source, chosen_.source)) source = path;
    });
    only_followed_ = false;
    experiment_edited_ = experiment_edited_ || !experiment_.path.empty();
  }
  adopt_source({{}, source_.format, fingerprint});
  note_saved();
  return {};
}

Status KernelDocument::save_set_aside(const fs::path& source) {
  const SourceSetAside* edited = find_set_aside(source);
  if (edited == nullptr) return {};
  TRY(write_text_file(source, edited->file.text, edited->file.format));
  set_aside_.erase(set_aside_.begin() + (edited - set_aside_.data()));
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
  const std::vector<std::string> from = sources_of(experiment_);
  const std::vector<std::string> to = sources_of(moved);
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (const SourceSetAside* edited = find_set_aside(from[i]))
      TRY(write_text_file(to[i], edited->file.text, edited->file.format));
  }
  if (const SourceSetAside* script = find_set_aside(experiment_.mlir.transform))
    TRY(write_text_file(moved.mlir.transform, script->file.text, script->file.format));
  const QByteArray fingerprint =
      TRY(write_text_file(with_variant(moved, chosen_.variant).source, text(), source_.format));
  toml_ = TRY(write_experiment(moved, moved.path));
  experiment_ = moved;
  set_aside_.clear();
  experiment_edited_ = toml_lost_ = false;
  adopt_source({{}, source_.format, fingerprint});
  note_saved();
  return {};
}

bool KernelDocument::source_changed_on_disk(const fs::path& source) const {
  const SourceSetAside* edited = find_set_aside(source);
  return differs_on_disk(source, edited != nullptr ? edited->file : source_);
}

bool KernelDocument::experiment_changed_on_disk() const {
  return differs_on_disk(experiment_.path, toml_);
}

void KernelDocument::watch_files() {
  // What is being read may be older than what has just been saved.
  reading_.cancel();
  watch_.watch([job = std::make_shared<const lab::Job>(lab::Job{.experiment = chosen_}),
                also = also_watched_] {
    std::vector<fs::path> files = lab::paths_of(lab::list_files(*job));
    files.insert(files.end(), also.begin(), also.end());
    return files;
  });
}

void KernelDocument::watch_also(std::vector<fs::path> files) {
  if (!text_edited()) files.clear();
  if (std::exchange(also_watched_, files) != files) watch_files();
}

void KernelDocument::read_changes(const FileWatch::Paths& changed) {
  Besides besides = Besides::nothing;
  for (const fs::path& file : changed) {
    if (file == chosen_.path) continue;
    if (file == chosen_.source && !lab::is_packaged_model(file)) continue;
    const std::string ending = to_lower(file.extension().string());
    const bool model = info_of(chosen_.language).parts == lab::Parts::weights && ending != ".npy" &&
                       ending != ".py" && !lab::is_picture(file) && !lab::is_experiment_file(file);
    besides = std::max(besides, model ? Besides::model : Besides::inputs);
  }
  reading_.start([source = chosen_.source, toml = chosen_.path,
                  besides](const std::stop_token&) { return Disk::read(source, toml, besides); },
                 [this](Disk disk) { follow(std::move(disk), false); });
}

void KernelDocument::reload() {
  reading_.cancel();
  follow(Disk::read(chosen_.source, chosen_.path, Besides::nothing), true);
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
    if (lab::is_packaged_model(chosen_.source) && !text_edited()) editor_.set_code({});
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
                           .arg(file_name(chosen_.source), to_qt(file.error().message()));
  } else if (file->fingerprint != source_.fingerprint) {
    const bool same_text = file->text == text();
    if (!same_text && text_edited() && !findings.drop_edits) {
      source_in_conflict_ = file->fingerprint;
      findings.conflict = file_name(chosen_.source);
      return;
    }
    editor_.edit_to(file->text);
    adopt_source(std::move(*file));
    findings.reloaded = !same_text;
  }
}

bool KernelDocument::has_edits_outside(const lab::Experiment& other) const {
  return (text_edited() && !has_source(other, chosen_.source)) ||
         std::ranges::any_of(
             set_aside_, [&](const SourceSetAside& one) { return !has_source(other, one.path); });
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
  const bool costs_an_edit =
      (experiment_edited_ && !only_followed_ && !same_experiment(*stored, experiment_)) ||
      has_edits_outside(*stored);
  if (costs_an_edit && !findings.drop_edits) {
    toml_in_conflict_ = file->fingerprint;
    findings.conflict += findings.conflict.isEmpty() ? name : " and " + name;
    return;
  }
  if (!shares_a_panel(stored->language, experiment_.language)) {
    return give_up("its source is now in another language, so close it and open it again");
  }
  lab::Experiment next = with_variant(*stored, chosen_.variant);
  if (!is_same_file(next.source, chosen_.source)) {
    if (const Status switched = switch_source(next.source); !switched)
      return give_up(switched.error().text());
    findings = {};
  }
  experiment_ = std::move(*stored);
  chosen_ = std::move(next);
  std::erase_if(set_aside_,
                [&](const SourceSetAside& one) { return !has_source(experiment_, one.path); });
  toml_ = std::move(*file);
  experiment_edited_ = false;
  watch_files();
  emit replaced();
  findings.reloaded = true;
}

}  // namespace wattlab::ui
