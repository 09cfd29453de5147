#include "core/lab/remote/staging_folder.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

namespace wattlab::lab {

std::string host_name() {
  std::array<char, 256> name{};
  ::gethostname(name.data(), name.size() - 1);
  const std::string_view whole = name.data();
  return whole.empty() ? "remote" : std::string(whole.substr(0, whole.find('.', 1)));
}

Result<StagingFolder> StagingFolder::create() {
  Result<TemporaryFolder> folder = TemporaryFolder::create();
  if (!folder) return fail(FailureKind::unavailable, "{}", folder.error().message());
  return StagingFolder(std::move(*folder));
}

fs::path StagingFolder::place_of(const std::string& name) const {
  return root() / (fs::path("/") / name).lexically_normal().relative_path();
}

void StagingFolder::note_failure(const std::string& why) {
  incoming_ = Descriptor();
  if (!status_) return;
  status_ = fail(FailureKind::unavailable, "cannot store {} under {} on {}: {}", name_,
                 folder_.path().parent_path().string(), host_name(), why);
}

void StagingFolder::begin(const std::string& name) {
  name_ = name;
  incoming_ = Descriptor(::open((folder_.path() / "incoming").c_str(),
                                O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  if (!incoming_) note_failure(last_system_error());
}

void StagingFolder::append(std::string_view bytes) {
  if (incoming_ && !incoming_.write_all(bytes)) note_failure(last_system_error());
}

void StagingFolder::end() {
  if (!std::exchange(incoming_, Descriptor())) return;
  const fs::path place = place_of(name_);
  std::error_code error;
  fs::create_directories(place.parent_path(), error);
  if (!error) fs::rename(folder_.path() / "incoming", place, error);
  if (error) note_failure(error.message());
}

void StagingFolder::remove(const std::string& name) const { ::unlink(place_of(name).c_str()); }

Status StagingFolder::confirm() { return std::exchange(status_, Status()); }

}  // namespace wattlab::lab
