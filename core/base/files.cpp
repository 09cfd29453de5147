#include "core/base/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include <algorithm>
#include "core/base/draft.h"
#include "core/base/units.h"

namespace wattlab {
namespace {

struct OpenFile {
  Descriptor descriptor;
  std::size_t size = 0;
};

Result<OpenFile> open_regular(const fs::path& path) {
  // O_NONBLOCK, so that a named pipe is refused instead of waited for.
  Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!file || ::fstat(file.number(), &status) != 0) {
    return fail(Location{path}, "cannot read the file: {}", last_system_error());
  }
  if (S_ISDIR(status.st_mode)) return fail(Location{path}, "this is a folder, not a file");
  if (!S_ISREG(status.st_mode)) return fail(Location{path}, "this is not a regular file");
  return OpenFile{std::move(file), static_cast<std::size_t>(status.st_size)};
}

bool names_a_descriptor(std::string_view path) {
  return path.starts_with("/dev/std") || path.starts_with("/dev/fd/") ||
         path.starts_with("/proc/self/fd/");
}

Status append_to_stream(const fs::path& path, std::initializer_list<std::string_view> parts) {
  const Descriptor stream(::open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  const auto write = [&](std::string_view part) { return stream.write_all(part); };
  if (stream && std::ranges::all_of(parts, write)) return {};
  return fail("{}", last_system_error());
}

Status replace_file(const fs::path& path, std::initializer_list<std::string_view> parts) {
  Draft draft = TRY(Draft::create(path));
  TRY(draft.write(parts));
  return std::move(draft).publish();
}

}  // namespace

Result<std::string> read_file(const fs::path& path, std::size_t limit) {
  const OpenFile file = TRY(open_regular(path));
  std::string bytes;
  if (file.size <= limit) {
    bytes.reserve(file.size);
    while (bytes.size() <= limit && file.descriptor.read_some(bytes)) {
    }
  }
  if (file.size > limit || bytes.size() > limit) {
    return fail(Location{path}, "the file is larger than the limit of {}", format_bytes(limit));
  }
  if (errno != 0) return fail(Location{path}, "cannot read the file: {}", last_system_error());
  return bytes;
}

Status write_file(const fs::path& path, std::initializer_list<std::string_view> parts) {
  // A device, a pipe or a redirected stream must be written to, not replaced.
  struct stat old{};
  const bool is_stream = ::stat(path.c_str(), &old) == 0 &&
                         (!S_ISREG(old.st_mode) || names_a_descriptor(path.native()));
  const Status written = is_stream ? append_to_stream(path, parts) : replace_file(path, parts);
  if (written) return {};
  return fail(Location{path}, "cannot write the file: {}", written.error().message());
}

Result<MappedFile> map_file(const fs::path& path) {
  const OpenFile file = TRY(open_regular(path));
  if (file.size == 0) return MappedFile{};
  void* start = ::mmap(nullptr, file.size, PROT_READ, MAP_PRIVATE, file.descriptor.number(), 0);
  if (start == MAP_FAILED) {
    return fail(Location{path}, "cannot map the file: {}", last_system_error());
  }
  return MappedFile{{static_cast<const std::byte*>(start), file.size},
                    {start, [size = file.size](void* mapping) { ::munmap(mapping, size); }}};
}

fs::path program_folder() {
#ifdef __APPLE__
  char program[PATH_MAX] = {};
  std::uint32_t size = sizeof program;
  _NSGetExecutablePath(program, &size);
  std::error_code ignored;
  return fs::weakly_canonical(program, ignored).parent_path();
#else
  std::error_code ignored;
  return fs::read_symlink("/proc/self/exe", ignored).parent_path();
#endif
}

fs::path resource_folder() { return program_folder().parent_path() / "share" / "wattlab"; }

}  // namespace wattlab
