#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "core/base/result.h"

namespace wattlab {

namespace fs = std::filesystem;

/// The bytes of a regular file, refused if there are more than `limit`.
Result<std::string> read_file(const fs::path& path, std::size_t limit);

/// Writes the parts in turn. The file is replaced whole or not at all.
Status write_file(const fs::path& path, std::initializer_list<std::string_view> parts);
inline Status write_file(const fs::path& path, std::string_view bytes) {
  return write_file(path, {bytes});
}

/// A read-only view of a file. Copies share the mapping.
struct MappedFile {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};
Result<MappedFile> map_file(const fs::path& path);

/// The folder of the running program, where its sibling programs are.
fs::path program_folder();
/// The folder of examples and other shipped files.
fs::path resource_folder();

inline std::string_view as_chars(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace wattlab
