#include "core/lab/runner/frame.h"

#include <cstring>

#include "core/tensor/tensor.h"

namespace wattlab::lab {
namespace {

struct Header {
  std::uint32_t mark;
  FrameKind kind;
  std::uint64_t size;
};
static_assert(sizeof(Header) == 16);

constexpr std::uint32_t protocol_mark = 0x31'42'4C'57;  // "WLB1"

}  // namespace

std::string frame_header(FrameKind kind, std::size_t payload_size) {
  const Header header{protocol_mark, kind, payload_size};
  return {reinterpret_cast<const char*>(&header), sizeof header};
}

Result<std::optional<Frame>> FrameReader::next() {
  Header header{};
  if (buffer_.size() < sizeof header) return std::nullopt;
  std::memcpy(&header, buffer_.data(), sizeof header);
  if (header.mark != protocol_mark || header.kind > FrameKind::done ||
      header.size > max_tensor_bytes) {
    return fail(FailureKind::unavailable, "the runner does not speak this version's protocol");
  }
  const std::size_t end = sizeof header + header.size;
  if (buffer_.size() < end) return std::nullopt;
  // The payload can be gigabytes and what follows it is small, so the payload keeps the storage.
  Frame frame{header.kind, std::exchange(buffer_, buffer_.substr(end))};
  frame.payload.resize(end);
  frame.payload.erase(0, sizeof header);
  return frame;
}

}  // namespace wattlab::lab
