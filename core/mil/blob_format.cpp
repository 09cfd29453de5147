#include "core/mil/blob_format.h"

#include <algorithm>
#include <cstring>

#include "core/base/draft.h"

namespace wattlab::mil {
namespace {

/// A type's code is its place here, counted from 1.
constexpr std::array coded_types{
    DataType::fp16,      DataType::fp32,   DataType::uint8, DataType::int8,  DataType::bf16,
    DataType::int16,     DataType::uint16, DataType::int4,  DataType::uint1, DataType::uint2,
    DataType::uint4,     DataType::uint3,  DataType::uint6, DataType::int32, DataType::uint32,
    DataType::fp8e4m3fn, DataType::fp8e5m2};

constexpr std::size_t alignment = 64;
constexpr std::uint32_t format_version = 2;

/// For data that is added to a file of `file_size` bytes. The first record follows the header.
BlobRecord next_record(DataType type, std::size_t size, std::size_t file_size) {
  const std::size_t offset =
      std::max(alignment, (file_size + alignment - 1) / alignment * alignment);
  return {.type_code = blob_type_code(type).value_or(0),
          .size = size,
          .data_offset = offset + sizeof(BlobRecord)};
}

template <typename Plain>
std::string_view bytes_of(const Plain& value) {
  return as_chars(std::as_bytes(std::span(&value, 1)));
}

}  // namespace

std::optional<DataType> blob_type(std::uint32_t code) {
  if (code == 0 || code > coded_types.size()) return std::nullopt;
  return coded_types.at(code - 1);
}

std::optional<std::uint32_t> blob_type_code(DataType type) {
  const auto found = std::ranges::find(coded_types, type);
  if (found == coded_types.end()) return std::nullopt;
  return found - coded_types.begin() + 1;
}

std::uint64_t BlobWriter::add(DataType type, std::span<const std::byte> data) {
  const BlobRecord record = next_record(type, data.size(), bytes_.size());
  const std::size_t offset = record.data_offset - sizeof record;
  bytes_.resize(offset);
  bytes_ += bytes_of(record);
  bytes_ += as_chars(data);
  const std::array header{++count_, format_version};
  std::memcpy(bytes_.data(), header.data(), sizeof header);
  return offset;
}

std::uint64_t BlobFile::add(const Type& type, MappedFile data) {
  BlobRecord record = next_record(type.element, data.bytes.size(), size_);
  record.unused_bits = 8 * record.size - type.element_count().value() * bit_width(type.element);
  size_ = record.data_offset + record.size;
  blobs_.emplace_back(record, std::move(data));
  return record.data_offset - sizeof record;
}

Status BlobFile::write(const fs::path& path) const {
  Draft draft = TRY(Draft::create(path));
  const std::array header{static_cast<std::uint32_t>(blobs_.size()), format_version};
  TRY(draft.write({bytes_of(header)}));
  std::uint64_t written = sizeof header;
  for (const auto& [record, data] : blobs_) {
    const std::string padding(record.data_offset - sizeof record - written, '\0');
    TRY(draft.write({padding, bytes_of(record), as_chars(data.bytes)}));
    written = record.data_offset + record.size;
  }
  return std::move(draft).publish();
}

}  // namespace wattlab::mil
