#include "app/overwrite.h"

#include <unistd.h>

#include "core/base/draft.h"
#include "core/base/text.h"

namespace wattlab::app {
namespace {

bool user_agrees(const std::string& question) {
  if (::isatty(STDERR_FILENO) == 0 || ::tcgetpgrp(STDIN_FILENO) != ::getpgrp()) return false;
  fmt::print(stderr, "{} [y/N] ", question);
  // By the byte, so that a program started later gets the rest of the input.
  std::string answer;
  for (char c = 0; ::read(STDIN_FILENO, &c, 1) == 1 && c != '\n';) answer += c;
  answer = to_lower(trim(answer));
  return answer == "y" || answer == "yes";
}

}  // namespace

Result<bool> add_asking(WritePlan& plan, const fs::path& path, const std::string& flag,
                        bool force) {
  TRY(plan.add(path, flag));
  if (std::error_code ignored; force || !fs::is_regular_file(real_path(path), ignored))
    return force;
  if (user_agrees(fmt::format("{} exists. Replace it?", path.string()))) return true;
  return fail(Location{path}, "the file exists; choose another name, or replace it with --force");
}

Status check_writable(const fs::path& path) {
  // An existing name may be a stream's, beside which there can be no draft.
  if (std::error_code ignored; fs::exists(path, ignored) && !fs::is_directory(path, ignored)) {
    if (::access(path.c_str(), W_OK) == 0) return {};
  }
  const Result<Draft> draft = Draft::create(path);
  if (draft) return {};
  return fail(Location{path}, "cannot write the file: {}", draft.error().message());
}

}  // namespace wattlab::app
