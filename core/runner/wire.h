#pragma once

#include "core/record/job.h"
#include "core/record/run.h"
#include "core/runner/untrusted.h"

namespace wattlab::lab {

/// Frames' payloads, in CBOR. A run goes without its outputs' elements and its instants. One that
/// is decoded holds nothing that could not be shown: its choices, shapes and figures are in range.
std::string encode(const Job& job);
std::string encode(const Progress& progress);
std::string encode(const Run& run);
Result<Job> decode_job(std::string_view payload);
Result<Progress> decode_progress(std::string_view payload);
Result<Run> decode_run(std::string_view payload, Sender sender = Sender::runner);

/// What precedes the elements in a `tensor` frame.
struct TensorTag {
  std::uint32_t output = 0;
  ElementType type{};
  /// Whether these are the expected elements, and not the kernel's.
  std::uint64_t expected = 0;
};

}  // namespace wattlab::lab
