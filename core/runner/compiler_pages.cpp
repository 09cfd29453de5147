#include "core/runner/compiler_pages.h"

#ifdef __linux__
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

namespace wattlab::lab {
namespace {

#ifdef __linux__
/// Only these, since another library may have changed its own code, which would be lost.
bool is_compiler(const fs::path& library) {
  const std::string name = library.filename();
  return name.starts_with("libLLVM.") || name.starts_with("libMLIR.") ||
         name.starts_with("libnvrtc.");
}

int release_read_only_pages(dl_phdr_info* library, std::size_t /*size*/, void* /*data*/) {
  if (!is_compiler(library->dlpi_name)) return 0;
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
    const std::uintptr_t first = (start + page - 1) / page * page;
    const std::uintptr_t end = (start + segment.p_memsz) / page * page;
    if (first < end) ::madvise(reinterpret_cast<void*>(first), end - first, MADV_DONTNEED);
  }
  return 0;
}
#endif

}  // namespace

void release_compiler_pages(const CompileRequest& request) {
  constexpr std::size_t large = std::size_t{128} << 20;
  std::size_t bytes = 0;
  for (const Argument& argument : request.arguments) bytes += argument.data.bytes().size();
  for (const Parameter& result : request.entry.results) {
    if (result.type && result.shape) bytes += byte_size(*result.type, *result.shape).value_or(0);
  }
  if (bytes < large) return;
#ifdef __linux__
  ::dl_iterate_phdr(release_read_only_pages, nullptr);
#endif
}

}  // namespace wattlab::lab
