#include "core/mil/weights.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstring>
#include <limits>

#include "core/mil/blob_format.h"
#include "core/mil/package/stored_model.h"
#include "core/mil/scope.h"

namespace wattlab::mil {
namespace {

Result<MappedFile> open_weight_file(const StoredModel& model, std::string_view name) {
  const fs::path file = (model.folder() / TRY(relative_weights_path(name))).lexically_normal();
  if (!model.has(file)) {
    return fail(FailureKind::unavailable, "the weights file {} is missing", file.string());
  }
  TRY(model.check_link(file));
  auto mapped = model.map(file);
  if (!mapped) return fail("{}: {}", file.string(), mapped.error().message());
  if (as_chars(mapped->bytes).starts_with("version https://git-lfs")) {
    return fail("{} is a Git LFS pointer, not the weights; fetch them with `git lfs pull`",
                file.string());
  }
  return mapped;
}

/// Left to itself, the system reads megabytes around each record, which is most of a cold file.
void prefetch_record(const Result<MappedFile>& file, std::uint64_t offset) {
  if (!file || offset >= file->bytes.size()) return;
  const auto address = reinterpret_cast<std::uintptr_t>(&file->bytes[offset]);
  const auto page = static_cast<std::uintptr_t>(::sysconf(_SC_PAGESIZE));
  ::posix_madvise(reinterpret_cast<void*>(address - address % page), 1, POSIX_MADV_WILLNEED);
}

void open_files_of(Program& program, const StoredModel& model, const Value& value) {
  if (value.blob && !program.weight_files.contains(value.blob->path)) {
    program.weight_files.emplace(value.blob->path, open_weight_file(model, value.blob->path));
  }
  if (value.blob) prefetch_record(program.weight_files.at(value.blob->path), value.blob->offset);
  for (const Value& item : value.items) open_files_of(program, model, item);
}

Result<BlobRecord> read_record(std::span<const std::byte> file, std::uint64_t offset,
                               std::string_view name) {
  BlobRecord record;
  if (offset > file.size() || file.size() - offset < sizeof record) {
    return fail("the offset {} is past the end of {}, which has {} bytes", offset, name,
                file.size());
  }
  std::memcpy(&record, &file[offset], sizeof record);
  if (record.marker != BlobRecord::expected_marker) {
    return fail(
        "{} has no blob at the offset {}; the offset names the 64-byte record before the "
        "data, and the first is at 64",
        name, offset);
  }
  return record;
}

/// Programs that write their own blobs mark all of them as fp16.
bool contradicts(const BlobRecord& record, DataType declared) {
  const auto stored = blob_type(record.type_code);
  if (!stored || stored == declared || stored == DataType::fp16) return false;
  return is_float(*element_type(*stored)) || is_float(*element_type(declared));
}

double e4m3_to_double(unsigned bits) {
  const int exponent = static_cast<int>(bits >> 3U & 15U);
  const unsigned fraction = bits & 7U;
  if (exponent == 15 && fraction == 7) return std::numeric_limits<double>::quiet_NaN();
  const double size =
      exponent == 0 ? std::ldexp(fraction, -9) : std::ldexp(8 + fraction, exponent - 10);
  return (bits & 0x80U) != 0 ? -size : size;
}

void widen_floats(DataType type, std::span<const std::byte> from, std::span<std::byte> to) {
  std::array<std::uint16_t, 256> halves{};
  for (unsigned bits = 0; bits < halves.size(); ++bits) {
    halves[bits] = type == DataType::fp8e5m2 ? bits << 8U : to_f16(e4m3_to_double(bits));
  }
  for (std::size_t index = 0; index < to.size() / 2; ++index) {
    std::memcpy(&to[2 * index], &halves[std::to_integer<unsigned>(from[index])], 2);
  }
}

void widen_integers(DataType type, std::span<const std::byte> from, std::span<std::byte> to) {
  const unsigned width = bit_width(type);
  const unsigned sign = type == DataType::int4 ? 8 : 0;
  unsigned pending = 0;
  unsigned pending_bits = 0;
  std::size_t next = 0;
  for (std::byte& element : to) {
    if (pending_bits < width) {
      pending |= std::to_integer<unsigned>(from[next++]) << pending_bits;
      pending_bits += 8;
    }
    element = static_cast<std::byte>(((pending & ((1U << width) - 1)) ^ sign) - sign);
    pending >>= width;
    pending_bits -= width;
  }
}

}  // namespace

Result<fs::path> relative_weights_path(std::string_view path) {
  constexpr std::string_view prefix = "@model_path/";
  fs::path relative =
      fs::path(path.starts_with(prefix) ? path.substr(prefix.size()) : path).lexically_normal();
  if (relative.empty() || relative.is_absolute() || *relative.begin() == ".." ||
      path.find('\0') != std::string_view::npos) {
    return fail("the path {} leaves the model's folder", path);
  }
  return relative;
}

void open_weight_files(Program& program, const StoredModel& model) {
  for (const Function& function : program.functions) {
    for_each_operation(function.body, [&](const Operation& operation) {
      for_each_literal(operation,
                       [&](const Value& value) { open_files_of(program, model, value); });
    });
  }
}

Result<MappedFile> blob_bytes(const Program& program, const Value& value) {
  if (!value.blob) return fail("the value is not in a weights file");
  const std::string& name = value.blob->path;
  const auto entry = program.weight_files.find(name);
  if (entry == program.weight_files.end()) return fail("the weights file {} is not open", name);
  if (!entry->second) return fail("{}", entry->second.error().message());
  const auto needed = value.type.stored_bytes();
  if (!needed || value.type.element == DataType::string) {
    return fail("{} cannot come from a weights file", to_string(value.type));
  }

  const std::span<const std::byte> file = entry->second->bytes;
  const std::uint64_t offset = value.blob->offset;
  BlobRecord record = TRY(read_record(file, offset, name));
  // Hand-written records may give neither place nor size: the data then follows the record.
  if (record.data_offset == 0) {
    record.data_offset = offset + sizeof record;
    record.size = *needed;
  }
  if (record.data_offset < offset + sizeof record && record.data_offset + record.size > offset) {
    return fail("the blob at {} in {} has a bad data offset: {} overlaps its own record", offset,
                name, record.data_offset);
  }
  if (record.size != *needed) {
    return fail("{} takes {} bytes, but the size of the blob at {} in {} is {}",
                to_string(value.type), *needed, offset, name, record.size);
  }
  if (contradicts(record, value.type.element)) {
    return fail("the blob at {} in {} holds {}, not {}", offset, name,
                to_string(*blob_type(record.type_code)), to_string(value.type.element));
  }
  if (record.data_offset > file.size() || file.size() - record.data_offset < record.size) {
    return fail("{} is cut off: it has {} bytes, but the blob at {} has {} bytes from offset {}",
                name, file.size(), offset, record.size, record.data_offset);
  }
  return MappedFile{file.subspan(record.data_offset, record.size), entry->second->owner};
}

Result<Tensor> unpack(DataType type, Shape shape, std::span<const std::byte> packed) {
  const auto held_as = element_type(type);
  const Type declared{.element = type, .shape = shape};
  if (!held_as || declared.stored_bytes() != packed.size()) {
    return fail("{} bytes do not make a {}", packed.size(), to_string(declared));
  }
  if (static_cast<std::size_t>(bit_width(type)) == 8 * size_of(*held_as)) {
    return Tensor::copy_of(*held_as, std::move(shape), packed);
  }
  Tensor tensor = TRY(Tensor::zeros(*held_as, std::move(shape)));
  (is_float(*held_as) ? widen_floats : widen_integers)(type, packed, tensor.mutable_bytes());
  return tensor;
}

Result<Tensor> constant_data(const Program& program, const Value& value) {
  const auto held_as = element_type(value.type.element);
  if (value.type.kind != TypeKind::tensor || !held_as) {
    return fail("{} does not hold numbers", to_string(value.type));
  }
  if (!value.blob) return value.numbers;
  MappedFile stored = TRY(blob_bytes(program, value));
  if (static_cast<std::size_t>(bit_width(value.type.element)) != 8 * size_of(*held_as)) {
    return unpack(value.type.element, value.type.shape, stored.bytes);
  }
  return Tensor::view_of(*held_as, value.type.shape, stored.bytes, std::move(stored.owner));
}

}  // namespace wattlab::mil
