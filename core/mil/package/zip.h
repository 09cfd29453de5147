#pragma once

#include <map>

#include "core/base/files.h"

namespace wattlab::mil {

/// A zip file, whose files are unpacked into memory when they are read. They are named as if the
/// zip were a folder: "m.zip/m.mlpackage/Manifest.json".
class Zip {
 public:
  struct Entry {
    std::uint16_t flags = 0;
    std::uint16_t method = 0;
    std::uint32_t checksum = 0;
    std::uint64_t packed_size = 0;
    std::uint64_t size = 0;
    std::uint64_t header_offset = 0;
  };

  static Result<Zip> open(const fs::path& path, MappedFile archive);

  const std::map<fs::path, Entry>& files() const { return files_; }
  /// Refuses a file of more than `limit` bytes.
  Result<MappedFile> read(const fs::path& file, std::size_t limit) const;

 private:
  MappedFile archive_;
  std::map<fs::path, Entry> files_;
};

}  // namespace wattlab::mil
