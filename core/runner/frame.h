#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/result.h"

namespace wattlab::lab {

/// A worker sends `job`. Its runner answers with any number of `progress`; after a first launch,
/// the `tensor`s and `checked`; and last `done`, whose first byte is 1 if the runner then exits.
/// A link to another machine carries its own messages in `link` frames.
enum class FrameKind : std::uint32_t { job, progress, tensor, checked, done, link };

/// Of any frame but a tensor.
inline constexpr std::size_t max_frame_bytes = std::size_t{1} << 30;

struct Frame {
  FrameKind kind{};
  std::string payload;
};

/// The 16 bytes that go before a payload: a mark with the protocol's version, the kind, the size.
std::string frame_header(FrameKind kind, std::size_t payload_size);

/// Makes room for `size` bytes once enough have come to make the claim likely.
Status reserve_announced(std::string& bytes, std::size_t size);

/// Cuts a byte stream into frames.
class FrameReader {
 public:
  FrameReader() = default;
  /// Refuses any frame with a larger payload.
  explicit FrameReader(std::size_t limit) : limit_(limit) {}

  /// Append what is read to this.
  std::string& buffer() { return buffer_; }
  /// Empty until a whole frame is there.
  Result<std::optional<Frame>> next();

 private:
  Status read_header();

  std::optional<std::size_t> limit_;
  std::string buffer_;
  /// Of the frame whose header has left the buffer.
  std::optional<FrameKind> kind_;
  std::size_t size_ = 0;
};

}  // namespace wattlab::lab
