#include "core/backend/ane/staging.h"

#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "core/base/text.h"

namespace wattlab::ane {
namespace {

/// A marker is named `wattlab-ane.PROCESS.FOLDER`.
constexpr std::string_view marker_prefix = "wattlab-ane";

bool is_identifier(std::string_view name) {
  return !name.empty() && name.find_first_not_of("0123456789ABCDEFabcdef_-") == name.npos;
}

void remove_abandoned(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const auto parts = split(name, '.');
    if (parts.size() != 3 || parts[0] != marker_prefix || !is_identifier(parts[2])) continue;
    const int process = parse_integer<int>(parts[1]).value_or(0);
    // Signal 0 only asks whether the process exists.
    if (process > 0 && ::kill(process, 0) != 0 && errno == ESRCH) {
      const StagingFolder abandoned(parent / parts[2], entry->path());
    }
  }
}

}  // namespace

Result<std::unique_ptr<StagingFolder>> StagingFolder::create(const fs::path& parent,
                                                             const std::string& name) {
  if (!is_identifier(name) || !parent.is_absolute()) {
    return fail(FailureKind::fault, "the Neural Engine named no usable folder for the model");
  }
  remove_abandoned(parent);
  auto staging = std::make_unique<StagingFolder>(
      parent / name, parent / fmt::format("{}.{}.{}", marker_prefix, ::getpid(), name));
  TRY(write_file(staging->marker_, ""));
  std::error_code ignored;  // Writing a file reports it.
  fs::create_directories(staging->folder_ / "weights", ignored);
  return staging;
}

StagingFolder::~StagingFolder() {
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
  fs::remove(marker_, ignored);
}

Status StagingFolder::write(const fs::path& relative, std::string_view bytes) const {
  std::error_code ignored;
  fs::create_directories((folder_ / relative).parent_path(), ignored);
  return write_file(folder_ / relative, bytes);
}

}  // namespace wattlab::ane
