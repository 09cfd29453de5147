#include "ui/window/recovery.h"

#include <fcntl.h>
#include <sys/file.h>

#include <QCborArray>
#include <QCborMap>
#include <QCborValue>
#include <QUuid>

#include "core/experiment/experiment.h"
#include "ui/common/theme.h"
#include "ui/workbench/variants.h"

namespace wattlab::ui {
namespace {

// A file is one CBOR map. Paths and texts are byte strings, since neither need be valid UTF-8.
constexpr int format_version = 1;
constexpr const char* ending = ".recovery";

std::string unique_name() { return QUuid::createUuid().toString(QUuid::Id128).toStdString(); }

QByteArray bytes_of(std::string_view text) {
  return {text.data(), static_cast<qsizetype>(text.size())};
}

std::string absolute_or_empty(const fs::path& path) {
  std::error_code ignored;
  return path.empty() ? path : fs::absolute(path, ignored);
}

/// The lock ends with the process, however that ends. Empty if it cannot be had.
Descriptor lock_folder(const fs::path& folder, int how) {
  Descriptor handle(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  return handle && ::flock(handle.number(), how) == 0 ? std::move(handle) : Descriptor();
}

/// A document's edits, copied so that another thread can write them.
struct Edits {
  lab::Experiment experiment;
  QByteArray text;
  bool source_modified = false;
  bool experiment_modified = false;
  QByteArray source_fingerprint;
  QByteArray toml_fingerprint;
  std::string variant;
  std::vector<SourceSetAside> set_aside;
};

Status write_edits(const fs::path& file, const Edits& edits) {
  const fs::path folder =
      fs::path(absolute_or_empty(edits.experiment.location().file)).parent_path();
  QCborArray others;
  for (const auto& [path, other] : edits.set_aside) {
    others.append(QCborMap{{"path", bytes_of(absolute_or_empty(path))},
                           {"text", bytes_of(other.text)},
                           {"md5", other.fingerprint}});
  }
  const std::string source = with_variant(edits.experiment, edits.variant).source;
  const QCborMap map{{"version", format_version},
                     {"source_path", bytes_of(absolute_or_empty(source))},
                     {"source", edits.text},
                     {"source_modified", edits.source_modified},
                     {"source_md5", edits.source_fingerprint},
                     {"experiment_path", bytes_of(absolute_or_empty(edits.experiment.path))},
                     {"experiment", bytes_of(lab::format_experiment(edits.experiment, folder))},
                     {"experiment_modified", edits.experiment_modified},
                     {"experiment_md5", edits.toml_fingerprint},
                     {"variant", bytes_of(edits.variant)},
                     {"other_sources", others}};
  const QByteArray bytes = map.toCborValue().toCbor();
  return write_file(file, std::string_view(bytes.constData(), bytes.size()));
}

/// The edited experiment, or the stored one if it had no edits or they cannot be read.
Result<lab::Experiment> choose_experiment(const std::string& path, const std::string& source,
                                          const std::string& text, bool modified,
                                          const std::string& variant) {
  auto stored = lab::load_experiment(path.empty() ? source : path);
  const bool fits = stored && is_same_file(with_variant(*stored, variant).source, source);
  if (fits && !modified) return stored;
  auto edited = lab::parse_experiment(
      {path.empty() ? std::string(fs::path(source).parent_path() / "arguments") : path, text});
  if (!edited && fits) return stored;
  if (!edited) return lab::Experiment{.source = source, .language = TRY(lab::language_of(source))};
  edited->path = path;
  if (edited->variants.empty()) edited->source = source;
  return edited;
}

std::vector<SourceSetAside> read_other_sources(const QCborArray& others) {
  std::vector<SourceSetAside> all;
  for (const auto& other : others) {
    const auto bytes = [map = other.toMap()](const char* key) {
      return map.value(QLatin1String(key)).toByteArray();
    };
    const std::string path = bytes("path").toStdString();
    all.push_back({path,
                   {bytes("text").toStdString(), read_text_file(path).value_or(TextFile{}).format,
                    bytes("md5")}});
  }
  return all;
}

}  // namespace

Result<DocumentContents> read_recovery_file(const fs::path& file) {
  const MappedFile mapped = TRY(map_file(file));
  const std::string_view all = as_chars(mapped.bytes);
  QCborParserError error;
  const QCborMap map =
      QCborValue::fromCbor(all.data(), static_cast<qsizetype>(all.size()), &error).toMap();
  // Qt's map of a broken text is not safe to look into.
  const bool whole = error.error == QCborError::NoError;
  const auto field = [&](const char* key) {
    return whole ? map.value(QLatin1String(key)) : QCborValue();
  };
  const auto text = [&](const char* key) { return field(key).toByteArray().toStdString(); };
  if (field("version").toInteger() > format_version) {
    return fail(FailureKind::unavailable, "a later release of Wattlab wrote this file");
  }
  if (!field("source").isByteArray()) return fail("the recovery file is damaged");

  const bool source_modified = field("source_modified").toBool();
  const bool experiment_modified = field("experiment_modified").toBool();
  const std::string source = text("source_path");
  const std::string variant = text("variant");
  std::vector<SourceSetAside> others = read_other_sources(field("other_sources").toArray());
  const lab::Experiment experiment =
      TRY(choose_experiment(text("experiment_path"), source, text("experiment"),
                            experiment_modified || !others.empty(), variant));
  Result<DocumentContents> contents =
      source_modified ? fail("") : read_document(experiment, {}, variant);
  if (!contents) contents = TRY(read_document(experiment, text("source"), variant));
  contents->set_aside = std::move(others);
  if (experiment.path.empty()) contents->experiment_edited = experiment_modified;
  // With the old fingerprints, a file that has changed meanwhile shows as a conflict.
  if (contents->edited_text) contents->source.fingerprint = field("source_md5").toByteArray();
  if (contents->experiment_edited)
    contents->toml.fingerprint = field("experiment_md5").toByteArray();
  return contents;
}

Recovery::Recovery(const fs::path& root) : root_(root), folder_(root / unique_name()) {
  writer_.setMaxThreadCount(1);
  pause_.setSingleShot(true);
  pause_.setInterval(std::chrono::milliseconds(400));
  connect(&pause_, &QTimer::timeout, this, [this] {
    // Copies must not pile up behind a slow disk.
    writer_.activeThreadCount() > 0 ? pause_.start() : write_stale();
  });
}

Recovery::~Recovery() {
  blockSignals(true);
  flush();
  std::error_code ignored;
  fs::remove(folder_, ignored);  // Only if it is empty.
}

Status Recovery::make_folder() {
  if (std::error_code ignored; lock_ && fs::exists(folder_, ignored)) return {};
  std::error_code error;
  fs::create_directories(root_, error);
  if (!error) fs::permissions(root_, fs::perms::owner_all, error);
  // Until the new folder is locked, no other window may take it for a dead one's.
  const Descriptor turn = lock_folder(root_, LOCK_EX);
  if (!error) fs::create_directory(folder_, error);
  if (error) return fail(Location{root_}, "cannot make the folder: {}", error.message());
  lock_ = lock_folder(folder_, LOCK_EX | LOCK_NB);
  return {};
}

std::vector<fs::path> Recovery::claim_orphans() {
  std::error_code error;
  if (!fs::exists(root_, error) || !make_folder()) return {};
  const Descriptor turn = lock_folder(root_, LOCK_EX);
  std::vector<fs::path> claimed;
  for (const fs::directory_entry& folder : fs::directory_iterator(root_, error)) {
    const Descriptor lock = lock_folder(folder.path(), LOCK_EX | LOCK_NB);
    if (!lock) continue;
    for (const fs::directory_entry& file : fs::directory_iterator(folder.path(), error)) {
      if (file.path().extension() == ".tmp") fs::remove(file.path(), error);
      if (file.path().extension() != ending) continue;
      const fs::path own = folder_ / file.path().filename();
      fs::rename(file.path(), own, error);
      if (!error) claimed.push_back(own);
    }
    fs::remove(folder.path(), error);
  }
  std::ranges::sort(claimed, {},
                    [&](const fs::path& file) { return fs::last_write_time(file, error); });
  return claimed;
}

fs::path Recovery::set_aside(const fs::path& file) const {
  fs::path aside = root_ / file.filename().replace_extension(".damaged");
  std::error_code ignored;
  fs::rename(file, aside, ignored);
  return aside;
}

void Recovery::follow(KernelDocument& document) {
  entries_[&document] = {folder_ / (unique_name() + ending)};
  const auto note_change = [this, &document] {
    entries_.at(&document).stale = true;
    if (!pause_.isActive()) pause_.start();
  };
  connect(&document, &KernelDocument::changed, this, note_change);
  connect(&document, &KernelDocument::state_changed, this, note_change);
  note_change();
}

void Recovery::attach(KernelDocument& document, const fs::path& file) {
  entries_.at(&document) = {.file = file, .stored = true};
}

void Recovery::forget(KernelDocument& document) {
  document.disconnect(this);
  if (auto entry = entries_.extract(&document)) erase(entry.mapped());
}

void Recovery::flush() {
  write_stale();
  writer_.waitForDone();
}

void Recovery::write_stale() {
  for (auto& [document, entry] : entries_) {
    if (!std::exchange(entry.stale, false)) continue;
    document->modified() ? store(*document, entry) : erase(entry);
  }
}

void Recovery::store(const KernelDocument& document, Entry& entry) {
  if (const Status made = make_folder(); !made) return report(made);
  entry.stored = true;
  writer_.start([this, file = entry.file,
                 edits = Edits{document.experiment(), bytes_of(document.text()),
                               document.source_modified(), document.experiment_modified(),
                               document.source_fingerprint(), document.toml_fingerprint(),
                               document.chosen().variant, document.set_aside()}] {
    QMetaObject::invokeMethod(this, [this, status = write_edits(file, edits)] { report(status); });
  });
}

void Recovery::erase(Entry& entry) {
  if (!std::exchange(entry.stored, false)) return;
  writer_.start([file = entry.file] {
    std::error_code ignored;
    fs::remove(file, ignored);
  });
}

void Recovery::report(const Status& status) {
  if (!status && !std::exchange(reported_, true)) emit failed(to_qt(status.error().text()));
}

}  // namespace wattlab::ui
