#include "core/base/leftovers.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <ctime>
#include <random>
#include <thread>

namespace wattlab {
namespace {

struct Pattern {
  std::string_view prefix;
  std::string_view suffix;

  fs::path name(std::string_view middle) const {
    return fmt::format("{}{}{}", prefix, middle, suffix);
  }

  /// Empty if the name has another form.
  std::string_view middle_of(std::string_view name) const {
    if (!name.starts_with(prefix)) return {};
    name.remove_prefix(prefix.size());
    return name.ends_with(suffix) ? name.substr(0, name.size() - suffix.size()) : "";
  }
};

constexpr Pattern folders{"wattlab-", ".tmp"};
constexpr Pattern signposts{"wattlab-", ".link"};
constexpr Pattern drafts{".wattlab-", ".tmp"};
constexpr Pattern claims{".wattlab-", ".lock"};

/// Machines that share a disk may not see each other's locks, so an id starts with its machine's.
std::string machine_tag() {
  std::array<char, 256> host{};
  ::gethostname(host.data(), host.size() - 1);
  return fmt::format("{:08x}", std::hash<std::string_view>()(host.data()) & 0xFFFFFFFFU);
}

std::string new_id() { return fmt::format("{}{:08x}", machine_tag(), std::random_device()()); }

bool is_id(std::string_view text) {
  return text.size() == 16 && text.find_first_not_of("0123456789abcdef") == text.npos;
}

bool is_local_id(std::string_view text) { return is_id(text) && text.starts_with(machine_tag()); }

bool is_at(const Descriptor& opened, const fs::path& path) {
  struct stat ours{};
  struct stat named{};
  return ::fstat(opened.number(), &ours) == 0 && ::lstat(path.c_str(), &named) == 0 &&
         ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
}

/// NFS locks only what is open for writing, which a folder or another user's file cannot be.
Descriptor open_to_lock(const fs::path& path, int more_flags = 0) {
  constexpr int flags = O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  Descriptor opened(::open(path.c_str(), O_RDWR | flags | more_flags, 0666));
  if (opened) return opened;
  const int cause = errno;
  opened = Descriptor(::open(path.c_str(), O_RDONLY | flags));
  errno = cause;
  return opened;
}

/// Whether its name, owner and kind are those of something that this user's Wattlab made.
bool is_temporary(const fs::path& path) {
  constexpr std::time_t day = std::time_t{24} * 60 * 60;
  const std::string name = path.filename();
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0 || status.st_uid != ::geteuid()) return false;
  if (S_ISDIR(status.st_mode)) return is_local_id(folders.middle_of(name));
  if (!S_ISREG(status.st_mode)) return false;
  if (!claims.middle_of(name).empty()) return status.st_size == 0;
  const std::string_view id = drafts.middle_of(name);
  return is_local_id(id) || (is_id(id) && std::time(nullptr) - status.st_mtime > day);
}

/// Nothing else is so much as opened.
void remove_if_left_over(const fs::path& path) {
  if (is_temporary(path)) remove_unless_locked(path);
}

void follow_signpost(const fs::path& signpost) {
  std::error_code error;
  const fs::path file = fs::read_symlink(signpost, error);
  if (error) return;
  remove_if_left_over(file);
  if (!fs::exists(file, error)) fs::remove(signpost, error);
}

}  // namespace

fs::path temporary_root() {
  std::error_code error;
  // Slurm passes on a TMPDIR that the node may not have.
  fs::path root = fs::canonical(fs::temp_directory_path(error), error);
  if (error) root = "/tmp";
  return root;
}

fs::path new_folder_name() { return folders.name(new_id()); }
fs::path new_draft_name() { return drafts.name(new_id()); }

fs::path claim_name(const fs::path& file_name) {
  constexpr std::size_t longest = 240;
  return claims.name(file_name.string().substr(0, longest));
}

Lock lock_in_place(const Descriptor& opened, const fs::path& path) {
  // Someone who only looks for leftovers lets go at once.
  constexpr int tries = 10;
  for (int attempt = 1; ::flock(opened.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++attempt) {
    if (attempt == tries) return Lock::taken;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return is_at(opened, path) ? Lock::held : Lock::gone;
}

bool remove_unless_locked(const fs::path& path) {
  const Descriptor opened = open_to_lock(path);
  if (!opened) return false;
  if (::flock(opened.number(), LOCK_EX | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  std::error_code ignored;
  if (is_at(opened, path) && is_temporary(path)) fs::remove_all(path, ignored);
  return false;
}

void remove_leftovers(const fs::path& folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (is_local_id(signposts.middle_of(name))) {
      follow_signpost(entry->path());
    } else if (name.starts_with(folders.prefix) || name.starts_with(drafts.prefix)) {
      remove_if_left_over(entry->path());
    }
  }
}

Result<LockedFile> LockedFile::create(const fs::path& absolute) {
  for (;;) {
    Descriptor file = open_to_lock(absolute, O_CREAT);
    if (!file) return fail("{}", last_system_error());
    const Lock lock = lock_in_place(file, absolute);
    if (lock == Lock::held) return LockedFile(absolute, std::move(file));
    if (lock == Lock::taken) return fail(FailureKind::unavailable, "another program is using it");
  }
}

LockedFile::LockedFile(fs::path path, Descriptor file)
    : path_(std::move(path)),
      signpost_(temporary_root() / signposts.name(new_id())),
      file_(std::move(file)) {
  // Without one, a leftover waits until something is next written in its folder.
  std::error_code ignored;
  fs::create_symlink(path_, signpost_, ignored);
}

LockedFile::~LockedFile() {
  if (!file_) return;
  if (is_at(file_, path_)) ::unlink(path_.c_str());
  ::unlink(signpost_.c_str());
}

}  // namespace wattlab
