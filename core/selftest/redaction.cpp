#include "core/selftest/redaction.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <vector>

#include "core/base/files.h"

namespace wattlab::selftest {
namespace {

constexpr std::string_view elided = "…";

/// Their names may hold spaces, and their last parts may be private too. The longest come first.
std::vector<std::string> own_folders() {
  std::error_code ignored;
  const char* home = std::getenv("HOME");
  std::vector<std::string> folders{program_folder().parent_path(), fs::current_path(ignored),
                                   fs::temp_directory_path(ignored), home != nullptr ? home : ""};
  for (std::string& folder : folders) {
    while (folder.ends_with('/')) folder.pop_back();
  }
  std::ranges::sort(folders, std::greater(),
                    [](const std::string& folder) { return folder.size(); });
  return folders;
}

bool is_public(std::string_view path) {
  constexpr std::array roots{"/sys/", "/proc/", "/dev/", "/etc/", "/usr/", "/System/"};
  return std::ranges::any_of(roots, [&](const char* root) { return path.starts_with(root); });
}

}  // namespace

std::string without_private_paths(std::string text) {
  constexpr std::string_view delimiters = " \t\n'\"`,;:()[]<>=";
  const std::vector<std::string> own = own_folders();
  for (std::size_t at = text.find('/'); at != std::string::npos; at = text.find('/', at + 1)) {
    if (at > 0 && delimiters.find(text[at - 1]) == std::string_view::npos) continue;
    const std::string_view rest = std::string_view(text).substr(at);
    const auto folder =
        std::ranges::find_if(own, [&](const std::string& each) { return rest.starts_with(each); });
    const std::size_t known = folder != own.end() ? folder->size() : 0;
    if (known == 0 && is_public(rest)) continue;
    const std::string_view path = rest.substr(0, rest.find_first_of(delimiters, known));
    const std::size_t last = path.rfind('/');
    const std::size_t hidden = last >= known ? last : path.size();
    if (hidden == 0) continue;
    text.replace(at, hidden, elided);
  }
  return text;
}

}  // namespace wattlab::selftest
