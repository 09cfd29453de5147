#include "core/base/write_plan.h"

#include <algorithm>

#include "core/base/draft.h"

namespace wattlab {
namespace {

auto same_file_as(const fs::path& path) {
  const fs::path real = real_path(path);
  std::error_code error;
  return [real, exists = fs::exists(real, error)](const fs::path& other) {
    std::error_code ignored;
    return exists ? fs::equivalent(real, other, ignored) : real == real_path(other);
  };
}

}  // namespace

Status WritePlan::add(const fs::path& path, std::string writer) {
  // A device or a pipe is written to, not replaced.
  if (std::error_code ignored; path.empty() || fs::is_other(path, ignored)) return {};
  const auto is_it = same_file_as(path);
  if (const auto input = std::ranges::find_if(inputs_, is_it); input != inputs_.end()) {
    const bool is_alias = input->filename() != path.filename();
    return fail(Location{path}, "{} would replace this file, which is an input{}; write elsewhere",
                writer, is_alias ? " under the name " + input->string() : "");
  }
  if (const auto twin = std::ranges::find_if(outputs_, is_it, &Planned::path);
      twin != outputs_.end()) {
    return fail(Location{path}, "{} and {} would both write this file", twin->writer, writer);
  }
  if (const Status free = check_unclaimed(path); !free) {
    return fail(Location{path}, "{} cannot replace this file: {}", writer, free.error().message());
  }
  outputs_.push_back({path, std::move(writer)});
  return {};
}

bool WritePlan::reads(const fs::path& path) const {
  return std::ranges::any_of(inputs_, same_file_as(path));
}

}  // namespace wattlab
