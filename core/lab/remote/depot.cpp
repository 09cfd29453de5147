#include "core/lab/remote/depot.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

namespace wattlab::lab {
namespace {

constexpr std::string_view folder_prefix = "wattlab-agent-";

Descriptor open_folder(const fs::path& folder) {
  return Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

/// A live agent holds the lock on its folder. The folder may be on a disk that several machines
/// share, where locks are not seen by all, so its name has the host in it.
void remove_abandoned(const fs::path& parent, const std::string& prefix) {
  constexpr std::time_t settled_after = 60;
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; !error && entry != end;
       entry.increment(error)) {
    if (!entry->path().filename().string().starts_with(prefix)) continue;
    const Descriptor folder = open_folder(entry->path());
    struct stat status{};
    if (folder && ::fstat(folder.number(), &status) == 0 && status.st_uid == ::geteuid() &&
        std::time(nullptr) - status.st_mtime > settled_after &&
        ::flock(folder.number(), LOCK_EX | LOCK_NB) == 0) {
      std::error_code ignored;
      fs::remove_all(entry->path(), ignored);
    }
  }
}

}  // namespace

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  const std::string_view whole = name.data();
  return whole.empty() ? "remote" : std::string(whole.substr(0, whole.find('.', 1)));
}

Result<Depot> Depot::create() {
  std::error_code error;
  fs::path parent = fs::canonical(fs::temp_directory_path(error), error);
  // Slurm passes on a TMPDIR that the node may not have.
  if (error) parent = "/tmp";
  const std::string prefix = fmt::format("{}{}.", folder_prefix, host_name());
  remove_abandoned(parent, prefix);
  std::string name = parent / (prefix + "XXXXXX");
  if (::mkdtemp(name.data()) == nullptr) {
    return fail(FailureKind::unavailable, "cannot make a folder in {}: {}", parent.string(),
                last_system_error());
  }
  return Depot(name);
}

Depot::Depot(fs::path folder) : folder_(std::move(folder)), lock_(open_folder(folder_)) {
  ::flock(lock_.number(), LOCK_EX | LOCK_NB);
}

Depot::Depot(Depot&& other) noexcept
    : folder_(std::exchange(other.folder_, {})), lock_(std::move(other.lock_)) {}

Depot::~Depot() {
  if (std::error_code ignored; !folder_.empty()) fs::remove_all(folder_, ignored);
}

fs::path Depot::place_of(const std::string& name) const {
  return root() / (fs::path("/") / name).lexically_normal().relative_path();
}

void Depot::note_failure(const std::string& why) {
  incoming_ = Descriptor();
  if (!status_) return;
  status_ = fail(FailureKind::unavailable, "cannot store {} under {} on {}: {}", name_,
                 folder_.parent_path().string(), host_name(), why);
}

void Depot::begin(const std::string& name) {
  name_ = name;
  incoming_ = Descriptor(
      ::open((folder_ / "incoming").c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!incoming_) note_failure(last_system_error());
}

void Depot::append(std::string_view bytes) {
  if (incoming_ && !incoming_.write_all(bytes)) note_failure(last_system_error());
}

void Depot::end() {
  if (!std::exchange(incoming_, Descriptor())) return;
  const fs::path place = place_of(name_);
  std::error_code error;
  fs::create_directories(place.parent_path(), error);
  if (!error) fs::rename(folder_ / "incoming", place, error);
  if (error) note_failure(error.message());
}

void Depot::remove(const std::string& name) const { ::unlink(place_of(name).c_str()); }

Status Depot::confirm() { return std::exchange(status_, Status()); }

}  // namespace wattlab::lab
