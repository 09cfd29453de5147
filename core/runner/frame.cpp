#include "core/runner/frame.h"

#include <cstring>

#include "core/base/units.h"
#include "core/tensor/tensor.h"

namespace wattlab::lab {
namespace {

struct Header {
  std::uint32_t mark;
  FrameKind kind;
  std::uint64_t size;
};
static_assert(sizeof(Header) == 16);

constexpr std::uint32_t protocol_mark = 0x32'42'4C'57;  // "WLB2"
constexpr std::size_t large_payload = 1 << 20;

}  // namespace

std::string frame_header(FrameKind kind, std::size_t payload_size) {
  const Header header{protocol_mark, kind, payload_size};
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

Status reserve_announced(std::string& bytes, std::size_t size) try {
  if (bytes.size() >= large_payload && bytes.capacity() < size) bytes.reserve(size);
  return {};
} catch (const std::bad_alloc&) {
  return fail(FailureKind::unavailable, "there is not enough memory for a result of {}",
              format_bytes(size));
}

Status FrameReader::read_header() {
  Header header{};
  std::memcpy(&header, buffer_.data(), sizeof header);
  if (header.mark != protocol_mark || header.kind > FrameKind::link) {
    return fail(FailureKind::unavailable, "the runner does not speak this version's protocol");
  }
  const std::size_t limit = limit_.value_or(
      header.kind == FrameKind::tensor ? max_tensor_bytes + large_payload : max_frame_bytes);
  if (header.size > limit) {
    return fail(FailureKind::unavailable, "a frame of {} is past the protocol's limit of {}",
                format_bytes(header.size), format_bytes(limit));
  }
  buffer_.erase(0, sizeof header);
  kind_ = header.kind;
  size_ = header.size;
  return {};
}

Result<std::optional<Frame>> FrameReader::next() {
  if (!kind_ && buffer_.size() >= sizeof(Header)) TRY(read_header());
  if (!kind_) return std::nullopt;
  if (buffer_.size() < size_) {
    // The last read may bring the start of the next frame too.
    TRY(reserve_announced(buffer_, size_ + large_payload));
    return std::nullopt;
  }
  Frame frame{*std::exchange(kind_, std::nullopt)};
  if (size_ < large_payload) {
    frame.payload = buffer_.substr(0, size_);
    buffer_.erase(0, size_);
  } else {
    // The payload can be gigabytes and what follows it is small, so the payload keeps the storage.
    frame.payload = std::exchange(buffer_, buffer_.substr(size_));
    frame.payload.resize(size_);
  }
  return frame;
}

}  // namespace wattlab::lab
