#include "core/tensor/npy.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "core/base/descriptor.h"
#include "core/base/text.h"
#include "core/base/units.h"

namespace wattlab {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

constexpr std::size_t max_header_bytes = 64 << 10;

struct Header {
  ElementType type{};
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  /// Where the elements are in the file.
  std::size_t offset = 0;
  std::size_t size = 0;
};

/// NumPy's name for a type without its byte order, such as "f4".
std::string type_code(ElementType type) {
  type = as_stored_in_npy(type);
  constexpr std::string_view letter_by_kind = "biuf";
  return fmt::format("{}{}", letter_by_kind[static_cast<int>(kind_of(type))], size_of(type));
}

/// The header's text from the value of `key` on.
Result<std::string_view> value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) return fail("the .npy header has no '{}'", key);
  return trim(header.substr(colon + 1));
}

Result<Shape> parse_shape(std::string_view text) {
  const std::size_t close = text.find(')');
  if (!text.starts_with('(') || close == std::string_view::npos) {
    return fail("the .npy header's shape is not a tuple");
  }
  Shape shape;
  for (std::string_view part : split(text.substr(1, close - 1), ',')) {
    part = trim(part);
    if (part.empty()) continue;
    if (part.ends_with('L')) part.remove_suffix(1);  // Python 2 wrote long integers so.
    const auto size = parse_integer<std::int64_t>(part);
    if (!size) return fail("the .npy header has the dimension '{:.20}'", part);
    shape.push_back(*size);
  }
  return shape;
}

Result<Header> parse_header(std::string_view text) {
  std::string_view code = TRY(value_of(text, "descr"));
  if (!code.starts_with('\'') && !code.starts_with('"')) {
    return fail("the array holds records; save plain numbers instead");
  }
  code = code.substr(1, code.find(code[0], 1) - 1);
  Header header{.big_endian = code.starts_with('>')};
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  const auto types = all_element_types();
  const auto type = std::ranges::find(types, code, type_code);
  if (type == types.end()) {
    return fail(
        "the array's type '{:.20}' is not a boolean, an integer or a float of up to 64 bits", code);
  }
  header.type = *type;
  header.fortran_order = TRY(value_of(text, "fortran_order")).starts_with("True");
  header.shape = TRY(parse_shape(TRY(value_of(text, "shape"))));
  return header;
}

/// Fills `into` from that many bytes past the first element.
using ReadAt = std::function<Status(std::size_t offset, std::span<std::byte> into)>;

/// Picks the elements from the row-major index `first` on, in one pass over a file in Fortran
/// order. That is a series of columns, along the first axis.
Status gather(const Header& header, const ReadAt& read_at, std::size_t first,
              std::span<std::byte> into) {
  const Shape& shape = header.shape;
  const std::size_t width = size_of(header.type);
  const auto rows = static_cast<std::size_t>(shape.front());
  const std::size_t row_length = header.size / width / rows;
  Shape place(shape.size());
  std::size_t column = 0;
  const auto next_column = [&] {
    for (std::size_t axis = 1; axis < shape.size() && ++place[axis] == shape[axis]; ++axis)
      place[axis] = 0;
    column = 0;
    for (std::size_t axis = 1; axis < shape.size(); ++axis)
      column = column * shape[axis] + place[axis];
  };
  const auto rows_before = [&](std::size_t index) {
    return (index + row_length - 1 - column) / row_length;
  };

  std::vector<std::byte> buffer(std::min<std::size_t>(header.size, 128 << 10));
  std::size_t row = 0;
  for (std::size_t done = 0; done < header.size; done += buffer.size()) {
    buffer.resize(std::min(buffer.size(), header.size - done));
    TRY(read_at(done, buffer));
    for (std::span<const std::byte> rest = buffer; !rest.empty();) {
      const std::size_t end = std::min(rows, row + rest.size() / width);
      const std::size_t wanted_end = std::min(end, rows_before(first + into.size() / width));
      for (std::size_t at = std::max(row, rows_before(first)); at < wanted_end; ++at) {
        std::memcpy(&into[(at * row_length + column - first) * width], &rest[(at - row) * width],
                    width);
      }
      rest = rest.subspan((end - row) * width);
      row = end == rows ? 0 : end;
      if (row == 0) next_column();
    }
  }
  return {};
}

/// Shows a file in Fortran order as row-major, to reads that move forwards. An eighth of it is
/// gathered at a time, which bounds both the memory and the passes over the file.
ReadAt as_row_major(const Header& header, ReadAt read_at) {
  return [header, read_at = std::move(read_at), slab = std::vector<std::byte>(),
          start = std::size_t{0}](std::size_t offset, std::span<std::byte> into) mutable -> Status {
    const std::size_t width = size_of(header.type);
    const std::size_t eighth = header.size / width / 8 * width;
    if (into.size() >= eighth) return gather(header, read_at, offset / width, into);
    if (offset + into.size() > start + slab.size()) {
      start = offset;
      slab.resize(std::min(eighth, header.size - start));
      TRY(gather(header, read_at, start / width, slab));
    }
    std::copy_n(&slab[offset - start], into.size(), into.begin());
    return {};
  };
}

void swap_byte_order(std::span<std::byte> bytes, std::size_t width) {
  for (std::size_t offset = 0; offset < bytes.size(); offset += width) {
    std::ranges::reverse(bytes.subspan(offset, width));
  }
}

LazyTensor elements_of(const Header& header, ReadAt read_at) {
  if (header.fortran_order && header.shape.size() > 1 && header.size > 0) {
    read_at = as_row_major(header, std::move(read_at));
  }
  return {header.type, header.shape,
          [header, read_at = std::move(read_at),
           next = std::size_t{0}](std::span<std::byte> into) mutable -> Status {
            TRY(read_at(next, into));
            next += into.size();
            if (header.big_endian) swap_byte_order(into, size_of(header.type));
            return {};
          }};
}

/// False if the file ends first.
bool read_exactly(const Descriptor& file, std::size_t offset, std::span<std::byte> into) {
  constexpr std::size_t most_at_once = std::size_t{1} << 30;
  for (std::size_t done = 0; done < into.size();) {
    const ssize_t count =
        ::pread(file.number(), &into[done], std::min(into.size() - done, most_at_once),
                static_cast<off_t>(offset + done));
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) return false;
    done += count;
  }
  return true;
}

Result<Header> read_header(std::span<const std::byte> bytes) {
  const std::string_view text = as_chars(bytes);
  if (text.starts_with("PK")) return fail("this is an .npz archive; save each array as .npy");
  if (text.starts_with("version https://git-lfs")) {
    return fail("this is a Git LFS pointer, not the array; run `git lfs pull`");
  }
  if (!text.starts_with(magic) || text.size() < 12) return fail("this is not an .npy file");
  const int version = static_cast<unsigned char>(text[6]);
  if (version < 1 || version > 3) return fail(".npy version {} is not known", version);

  const std::size_t start = version == 1 ? 10 : 12;
  std::uint32_t length = 0;
  std::memcpy(&length, &bytes[8], start - 8);
  if (length > text.size() - start) return fail("the .npy header is cut off");
  if (length > max_header_bytes) {
    return fail("the .npy header is larger than the limit of {}", format_bytes(max_header_bytes));
  }
  Header header = TRY(parse_header(text.substr(start, length)));

  header.offset = start + length;
  header.size = TRY(byte_size(header.type, header.shape));
  if (bytes.size() - header.offset < header.size) {
    return fail("the file is cut off: {} takes {} bytes, but there are {}",
                format_type(header.type, header.shape), header.size, bytes.size() - header.offset);
  }
  return header;
}

}  // namespace

Result<Tensor> decode_npy(std::span<const std::byte> bytes) {
  const Header header = TRY(read_header(bytes));
  const ReadAt read_at = [&](std::size_t offset, std::span<std::byte> into) {
    std::ranges::copy(bytes.subspan(header.offset + offset, into.size()), into.begin());
    return Status();
  };
  return elements_of(header, read_at).collect();
}

Result<LazyTensor> open_npy(const fs::path& path) {
  const MappedFile mapped = TRY(map_file(path));
  const Header header = TRY(at(Location{path}, read_header(mapped.bytes)));
  // The elements are read, since pages that are mapped would stay in memory.
  const auto file = std::make_shared<Descriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!*file) return fail(Location{path}, "cannot read the file: {}", last_system_error());
  return elements_of(
      header,
      [file, path, start = header.offset](std::size_t offset, std::span<std::byte> into) -> Status {
        if (read_exactly(*file, start + offset, into)) return {};
        return fail(Location{path}, "the file could not be read to its end");
      });
}

Result<Tensor> read_npy(const fs::path& path) {
  return at(Location{path}, TRY(open_npy(path)).collect());
}

std::string npy_header(const Tensor& tensor) {
  std::string header =
      fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                  size_of(tensor.type()) == 1 ? '|' : '<', type_code(tensor.type()),
                  fmt::join(tensor.shape(), ", "), tensor.shape().size() == 1 ? "," : "");
  constexpr std::size_t preamble_size = 10;
  header.append(63 - (preamble_size + header.size()) % 64, ' ');
  header += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(header.size() & 0xFF),
                                       static_cast<char>(header.size() >> 8)};
  return std::string(magic) + version_and_length + header;
}

Status write_npy(const fs::path& path, const Tensor& tensor) {
  return write_file(path, {npy_header(tensor), as_chars(tensor.bytes())});
}

}  // namespace wattlab
