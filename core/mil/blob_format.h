#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/base/files.h"
#include "core/mil/type.h"

namespace wattlab::mil {

/// What `BLOBFILE`'s offset points at.
struct BlobRecord {
  static constexpr std::uint32_t expected_marker = 0xDEADBEEF;

  std::uint32_t marker = expected_marker;
  std::uint32_t type_code = 0;
  std::uint64_t size = 0;
  /// From the start of the file.
  std::uint64_t data_offset = 0;
  /// Those that are left over in the last byte, where elements are smaller than a byte.
  std::uint64_t unused_bits = 0;
  std::array<std::uint64_t, 4> reserved{};
};
static_assert(sizeof(BlobRecord) == 64);

std::optional<DataType> blob_type(std::uint32_t code);
/// Empty for a type that a weights file cannot hold.
std::optional<std::uint32_t> blob_type_code(DataType type);

/// Builds a weights file in memory.
class BlobWriter {
 public:
  /// Gives the offset for `BLOBFILE`. Elements below a byte are already packed.
  std::uint64_t add(DataType type, std::span<const std::byte> data);

  const std::string& bytes() const& { return bytes_; }
  std::string bytes() && { return std::move(bytes_); }

 private:
  std::string bytes_;
  std::uint32_t count_ = 0;
};

/// The same for weights that lie in other files, and are too many to copy into memory.
class BlobFile {
 public:
  std::uint64_t add(const Type& type, MappedFile data);
  Status write(const fs::path& path) const;

 private:
  std::vector<std::pair<BlobRecord, MappedFile>> blobs_;
  std::uint64_t size_ = 0;
};

}  // namespace wattlab::mil
