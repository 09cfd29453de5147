#include "core/mil/package/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "core/base/units.h"
#include "core/tensor/tensor.h"

// The records and their offsets are those of PKWARE's APPNOTE.TXT, section 4.3.

namespace wattlab::mil {
namespace {

constexpr std::uint64_t most_files = 100'000;
/// Deflate cannot pack more tightly.
constexpr std::uint64_t highest_ratio = 1032;

Failed damaged() { return fail("this is not a zip file, or it is cut off or damaged"); }

Result<std::string_view> bytes_at(std::string_view all, std::uint64_t offset, std::uint64_t size) {
  if (offset > all.size() || size > all.size() - offset) return damaged();
  return all.substr(offset, size);
}

Result<std::string_view> record_at(std::string_view all, std::uint64_t offset, std::size_t size,
                                   std::string_view signature) {
  const std::string_view record = TRY(bytes_at(all, offset, size));
  if (!record.starts_with(signature)) return damaged();
  return record;
}

template <typename Number>
Number field(std::string_view record, std::size_t offset) {
  Number value = 0;
  std::memcpy(&value, &record[offset], sizeof value);
  return value;
}

struct Directory {
  std::uint64_t count = 0;
  std::uint64_t offset = 0;
};

Result<Directory> find_directory(std::string_view all) {
  constexpr std::size_t longest_end = 22 + UINT16_MAX;
  constexpr std::size_t locator_size = 20;
  const std::size_t tail = all.size() - std::min(all.size(), longest_end);
  const std::size_t found = all.substr(tail).rfind("PK\5\6");
  if (found == all.npos) return damaged();
  const std::string_view end = TRY(bytes_at(all, tail + found, 22));
  const auto locator = record_at(all, tail + found - locator_size, locator_size, "PK\6\7");
  if (!locator) return Directory{field<std::uint16_t>(end, 10), field<std::uint32_t>(end, 16)};
  const auto wide = TRY(record_at(all, field<std::uint64_t>(*locator, 8), 56, "PK\6\6"));
  return Directory{field<std::uint64_t>(wide, 32), field<std::uint64_t>(wide, 48)};
}

/// Zip64 puts the numbers that do not fit in 32 bits in an extra field.
Status widen(Zip::Entry& entry, std::string_view extras) {
  while (extras.size() >= 4) {
    const std::string_view data = TRY(bytes_at(extras, 4, field<std::uint16_t>(extras, 2)));
    std::size_t next = 0;
    for (std::uint64_t* number : {&entry.size, &entry.packed_size, &entry.header_offset}) {
      if (field<std::uint16_t>(extras, 0) != 1 || *number != UINT32_MAX) continue;
      *number = field<std::uint64_t>(TRY(bytes_at(data, next, 8)), 0);
      next += 8;
    }
    extras.remove_prefix(4 + data.size());
  }
  return {};
}

/// macOS keeps each file's attributes in a shadow, beside it or in a folder of their own.
bool is_shadow(const fs::path& file) {
  return file.filename().string().starts_with("._") ||
         std::ranges::count(file, fs::path("__MACOSX")) > 0;
}

Result<std::map<fs::path, Zip::Entry>> list_files(const fs::path& path, std::string_view all) {
  auto [count, offset] = TRY(find_directory(all));
  if (count > most_files) return fail("the zip holds more than {} files", most_files);
  std::map<fs::path, Zip::Entry> files;
  for (; count > 0; --count) {
    const std::string_view record = TRY(record_at(all, offset, 46, "PK\1\2"));
    offset += record.size();
    std::string name(TRY(bytes_at(all, offset, field<std::uint16_t>(record, 28))));
    offset += name.size();
    const std::string_view extras = TRY(bytes_at(all, offset, field<std::uint16_t>(record, 30)));
    offset += extras.size() + field<std::uint16_t>(record, 32);
    Zip::Entry entry{field<std::uint16_t>(record, 8),  field<std::uint16_t>(record, 10),
                     field<std::uint32_t>(record, 16), field<std::uint32_t>(record, 20),
                     field<std::uint32_t>(record, 24), field<std::uint32_t>(record, 42)};
    TRY(widen(entry, extras));
    // Windows PowerShell writes its own separator.
    std::ranges::replace(name, '\\', '/');
    const fs::path inside = fs::path(name).relative_path().lexically_normal();
    if (!inside.has_filename() || is_shadow(inside) || *inside.begin() == "..") continue;
    files.emplace((path / inside).lexically_normal(), entry);
  }
  return files;
}

bool inflate_all(std::string_view packed, std::span<std::byte> unpacked) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return false;
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.next_out = reinterpret_cast<Bytef*>(unpacked.data());
  int status = Z_OK;
  while (status == Z_OK) {
    stream.avail_in = std::min<std::size_t>(packed.size() - stream.total_in, UINT32_MAX);
    stream.avail_out = std::min<std::size_t>(unpacked.size() - stream.total_out, UINT32_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END && stream.total_out == unpacked.size();
}

Result<MappedFile> unpack_entry(std::string_view all, const Zip::Entry& entry, std::size_t limit) {
  const bool is_stored = entry.method == 0;
  if ((entry.flags & 1U) != 0 || !(is_stored || entry.method == Z_DEFLATED)) {
    return fail("it is encrypted, or packed with another method than deflate; unzip it first");
  }
  if (entry.size > limit) return fail("it is larger than {}", format_bytes(limit));
  const std::string_view header = TRY(record_at(all, entry.header_offset, 30, "PK\3\4"));
  const std::uint64_t start = entry.header_offset + header.size() +
                              field<std::uint16_t>(header, 26) + field<std::uint16_t>(header, 28);
  const std::string_view packed = TRY(bytes_at(all, start, entry.packed_size));
  if (entry.size == 0) return MappedFile{};
  if (is_stored ? entry.size != packed.size() : entry.size / highest_ratio > packed.size()) {
    return damaged();
  }
  // A stored file is copied too, since weights have to be aligned.
  const auto memory = std::make_shared<Tensor>(
      TRY(Tensor::zeros(ElementType::u8, {static_cast<std::int64_t>(entry.size)})));
  const std::span<std::byte> bytes = memory->mutable_bytes();
  if (is_stored) std::memcpy(bytes.data(), packed.data(), bytes.size());
  if (!(is_stored || inflate_all(packed, bytes)) ||
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()) != entry.checksum) {
    return fail("it is damaged inside the zip");
  }
  return MappedFile{bytes, memory};
}

}  // namespace

Result<Zip> Zip::open(const fs::path& path, MappedFile archive) {
  Zip zip;
  zip.archive_ = std::move(archive);
  zip.files_ = TRY(at({path.string(), {}}, list_files(path, as_chars(zip.archive_.bytes))));
  return zip;
}

Result<MappedFile> Zip::read(const fs::path& file, std::size_t limit) const {
  const Location location{file.string(), {}};
  const auto found = files_.find(file.lexically_normal());
  if (found == files_.end()) return fail(location, "the zip holds no such file");
  return at(location, unpack_entry(as_chars(archive_.bytes), found->second, limit));
}

}  // namespace wattlab::mil
