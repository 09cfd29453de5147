#include "ui/workbench/document_contents.h"

#include "ui/workbench/experiment_text.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {

Result<TextFile> read_source_file(const fs::path& source) {
  return lab::is_packaged_model(source) ? TextFile{} : read_text_file(source);
}

Result<DocumentContents> read_document(const fs::path& path) {
  DocumentContents contents;
  if (lab::is_experiment_file(path)) {
    contents.toml = TRY(read_text_file(path));
    contents.experiment = TRY(lab::parse_experiment({path, contents.toml.text}));
  } else {
    contents.experiment = TRY(lab::load_experiment(path));
  }
  contents.source = TRY(read_source_file(with_variant(contents.experiment, {}).source));
  return contents;
}

Result<DocumentContents> read_document(lab::Experiment experiment, std::optional<std::string> text,
                                       std::string variant) {
  DocumentContents contents{.variant = experiment.variant.empty() ? std::move(variant)
                                                                  : experiment.variant};
  Result<TextFile> source = read_source_file(with_variant(experiment, contents.variant).source);
  if (!source && !text) return Failed(std::move(source.error()));
  contents.source = std::move(source).value_or(TextFile{});
  if (text && *text != contents.source.text) contents.edited_text = std::move(text);
  if (experiment.path.empty()) {
    contents.experiment = std::move(experiment);
    return contents;
  }
  contents.toml = read_text_file(experiment.path).value_or(TextFile{});
  const auto stored = lab::parse_experiment({experiment.path, contents.toml.text});
  if (stored) contents.experiment = *stored;
  fold_variant(contents.experiment, std::move(experiment));
  contents.experiment_edited = !stored || !same_experiment(*stored, contents.experiment);
  return contents;
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return a == b || fs::equivalent(a, b, ignored);
}

}  // namespace wattlab::ui
