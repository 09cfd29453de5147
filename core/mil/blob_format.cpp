#include "core/mil/blob_format.h"

#include <algorithm>
#include <cstring>

#include "core/base/files.h"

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
  const std::size_t offset =
      std::max(alignment, (bytes_.size() + alignment - 1) / alignment * alignment);
  const BlobRecord record{.type_code = blob_type_code(type).value_or(0),
                          .size = data.size(),
                          .data_offset = offset + sizeof(BlobRecord)};
  bytes_.resize(offset);
  bytes_ += as_chars(std::as_bytes(std::span(&record, 1)));
  bytes_ += as_chars(data);
  const std::array header{++count_, format_version};
  std::memcpy(bytes_.data(), header.data(), sizeof header);
  return offset;
}

}  // namespace wattlab::mil
