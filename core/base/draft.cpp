#include "core/base/draft.h"

#include <sys/stat.h>
#include <unistd.h>

#include <thread>

namespace wattlab {
namespace {

Failed system_failure() { return fail("{}", last_system_error()); }
Failed being_recorded() { return fail("it is a session that is still being recorded"); }

fs::path claim_file(const fs::path& target) {
  return target.parent_path() / claim_name(target.filename());
}

Status check_replaceable(const fs::path& target) {
  struct stat status{};
  if (::stat(target.c_str(), &status) != 0) return errno == ENOENT ? Status() : system_failure();
  if (!S_ISREG(status.st_mode)) return fail("it is not a regular file");
  return ::access(target.c_str(), W_OK) == 0 ? Status() : system_failure();
}

bool is_claimed(const fs::path& target) {
  // The first look may meet someone else's.
  if (!remove_unless_locked(claim_file(target))) return false;
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  return remove_unless_locked(claim_file(target));
}

}  // namespace

fs::path real_path(const fs::path& path) {
  constexpr int most_links = 40;
  std::error_code error;
  fs::path place = fs::absolute(path, error);
  for (int links = 0; links < most_links && fs::is_symlink(place, error); ++links) {
    place = place.parent_path() / fs::read_symlink(place, error);
  }
  fs::path real = fs::weakly_canonical(place, error);
  return error ? place : real;
}

Result<Claim> Claim::take(const fs::path& path) {
  fs::path target = real_path(path);
  TRY(check_replaceable(target));
  Result<LockedFile> lock = LockedFile::create(claim_file(target));
  if (lock) return Claim(std::move(target), std::move(*lock));
  return lock.error().kind == FailureKind::unavailable ? being_recorded() : Failed(lock.error());
}

Status check_unclaimed(const fs::path& path) {
  const std::string target = real_path(path);
  for (const std::string_view ending : {"", "-wal", "-shm"}) {
    if (target.ends_with(ending) && is_claimed(target.substr(0, target.size() - ending.size()))) {
      return being_recorded();
    }
  }
  return {};
}

Result<Draft> Draft::beside(fs::path target) {
  TRY(check_replaceable(target));
  remove_leftovers(target.parent_path());
  LockedFile file = TRY(LockedFile::create(target.parent_path() / new_draft_name()));
  if (struct stat old{}; ::stat(target.c_str(), &old) == 0) {
    ::fchmod(file.file().number(), old.st_mode);
  }
  return Draft(std::move(target), std::move(file));
}

Result<Draft> Draft::create(const fs::path& target) {
  TRY(check_unclaimed(target));
  return beside(real_path(target));
}

Result<Draft> Draft::create(const Claim& claim) {
  Draft draft = TRY(beside(claim.target()));
  draft.has_claim_ = true;
  return draft;
}

Status Draft::write(std::initializer_list<std::string_view> parts) const {
  for (const std::string_view part : parts) {
    if (!file_.file().write_all(part)) return system_failure();
  }
  return {};
}

Status Draft::publish() && {
  const LockedFile draft = std::move(file_);
  if (::fsync(draft.file().number()) != 0) return system_failure();
  if (!has_claim_) TRY(check_unclaimed(target_));
  return ::rename(draft.path().c_str(), target_.c_str()) == 0 ? Status() : system_failure();
}

}  // namespace wattlab
