#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "core/base/result.h"

namespace wattlab::lab {

/// A worker sends `job`. Its runner answers with any number of `progress`; after a first launch,
/// the `tensor`s and `checked`; and last `done`, whose first byte is 1 if the runner then exits.
enum class FrameKind : std::uint32_t { job, progress, tensor, checked, done };

struct Frame {
  FrameKind kind{};
  std::string payload;
};

/// The 16 bytes that go before a payload: a mark with the protocol's version, the kind, the size.
std::string frame_header(FrameKind kind, std::size_t payload_size);

/// Cuts a byte stream into frames.
class FrameReader {
 public:
  /// Append what is read to this.
  std::string& buffer() { return buffer_; }
  /// Empty until a whole frame is there.
  Result<std::optional<Frame>> next();

 private:
  std::string buffer_;
};

}  // namespace wattlab::lab
