#include "core/backend/cuda/toolkit.h"

#include <algorithm>
#include <cstdlib>

#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/base/text.h"

namespace wattlab::cuda {
namespace {

constexpr Seconds disassembly_limit{10};

/// Reads "ptxas k.ptx, line 7; error   : why" and "ptxas fatal   : why".
std::optional<Diagnostic> read_log_line(std::string_view line, const std::string& path) {
  const std::size_t colon = line.find(" : ");
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view head = trim(line.substr(0, colon));
  const std::string_view message = trim(line.substr(colon + 3));
  const bool error = head.ends_with("error") || head.ends_with("fatal");
  if ((!error && !head.ends_with("warning")) || message.starts_with("Ptx assembly aborted")) {
    return std::nullopt;
  }
  Diagnostic diagnostic{
      {path, {}}, error ? Severity::error : Severity::warning, std::string(message)};
  constexpr std::string_view mark = ", line ";
  if (const std::size_t at = head.rfind(mark); at != std::string_view::npos) {
    const std::string_view rest = head.substr(at + mark.size());
    diagnostic.location.position.line =
        parse_integer<int>(rest.substr(0, rest.find(';'))).value_or(0);
  }
  return diagnostic;
}

/// The section of nvdisasm's listing that holds the entry.
std::string section_of(std::string_view listing, std::string_view entry) {
  const std::size_t start = listing.find(fmt::format("\n{}:\n", entry));
  if (start == std::string_view::npos) return std::string(listing);
  listing.remove_prefix(start + 1);
  return std::string(trim(listing.substr(0, listing.find("\n//-----")))) + "\n";
}

void add_package_folders(std::vector<fs::path>& folders) {
  std::vector<fs::path> prefixes;
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"}) {
    if (const char* value = std::getenv(variable)) prefixes.emplace_back(value);
  }
  if (const char* home = std::getenv("HOME")) {
    folders.push_back(fs::path(home) / ".local/share/wattlab/cuda/nvidia/cu13");
    prefixes.push_back(fs::path(home) / ".local");
  }
  for (const fs::path& prefix : prefixes) {
    if (!prefix.is_absolute()) continue;
    folders.push_back(prefix / "targets/x86_64-linux");
    std::error_code error;
    for (fs::directory_iterator entry(prefix / "lib", error), end; !error && entry != end;
         entry.increment(error)) {
      if (!entry->path().filename().string().starts_with("python3")) continue;
      for (const char* package : {"cu13", "cuda_nvrtc", "cuda_runtime"})
        folders.push_back(entry->path() / "site-packages/nvidia" / package);
    }
  }
}

}  // namespace

std::vector<fs::path> toolkit_folders() {
  std::vector<fs::path> folders;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* value = std::getenv(variable); value != nullptr && *value != '\0') {
      folders.emplace_back(value);
    }
  }
  if (const auto nvcc = find_program("nvcc")) {
    std::error_code error;
    const fs::path real = fs::canonical(*nvcc, error);
    if (!error) folders.push_back(real.parent_path().parent_path());
  }
  folders.insert(folders.end(), {"/usr/local/cuda", "/opt/cuda"});
  add_package_folders(folders);
  return folders;
}

std::optional<fs::path> find_tool(std::string_view name) {
  std::error_code error;
  if (const char* only = std::getenv("WATTLAB_CUDA_TOOLS")) {
    fs::path tool = fs::path(only) / name;
    if (*only != '\0' && fs::exists(tool, error)) return tool;
    return std::nullopt;
  }
  if (auto tool = find_program(name)) return tool;
  for (const fs::path& folder : toolkit_folders()) {
    if (fs::exists(folder / "bin" / name, error)) return folder / "bin" / name;
  }
  return std::nullopt;
}

std::string ascii_only(std::string_view ptx) {
  std::string text(ptx);
  std::ranges::replace_if(
      text, [](char c) { return c == '\0' || static_cast<unsigned char>(c) > 0x7F; }, ' ');
  return text;
}

Diagnostics read_assembler_log(std::string_view log, const std::string& path) {
  Diagnostics diagnostics;
  for (const std::string_view line : split(log, '\n')) {
    if (auto diagnostic = read_log_line(line, path)) diagnostics.push_back(std::move(*diagnostic));
  }
  return diagnostics;
}

std::optional<std::string> disassemble(std::string_view cubin, std::string_view entry) {
  const auto tool = find_tool("nvdisasm");
  if (!tool) return std::nullopt;
  const auto folder = TemporaryFolder::create();
  if (!folder) return std::nullopt;
  const fs::path file = folder->path() / "module.cubin";
  if (!write_file(file, cubin)) return std::nullopt;
  const auto ran = capture({tool->string(), "--print-code", file.string()}, disassembly_limit);
  if (!ran || !ran->exit.succeeded()) return std::nullopt;
  return section_of(ran->output, entry);
}

}  // namespace wattlab::cuda
