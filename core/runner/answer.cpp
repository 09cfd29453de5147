#include "core/runner/answer.h"

#include <unistd.h>

#include <cstring>

#include "core/runner/wire.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t max_tensors = 1 << 18;

Failed malformed_tensor() {
  return fail(FailureKind::unavailable, "the runner sent a malformed tensor");
}

}  // namespace

void for_each_tensor(const Run& run,
                     const std::function<void(std::string_view, std::string_view)>& send) {
  for (std::uint32_t i = 0; i < run.outputs.size(); ++i) {
    for (const bool expected : {false, true}) {
      const auto& tensor = expected ? run.outputs[i].expected : run.outputs[i].data;
      if (!tensor) continue;
      const TensorTag tag{i, tensor->type(), expected};
      send(as_chars(std::as_bytes(std::span(&tag, 1))), as_chars(tensor->bytes()));
    }
  }
}

std::size_t max_answer_bytes() {
  return static_cast<std::size_t>(::sysconf(_SC_PHYS_PAGES)) *
         static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
}

Status Answer::add_tensor(std::string payload) {
  bytes_ += payload.size();
  if (payload.size() < sizeof(TensorTag) || tensors_.size() >= max_tensors) {
    return malformed_tensor();
  }
  if (bytes_ > max_answer_bytes()) {
    return fail(FailureKind::unavailable, "the outputs are larger than this machine's memory");
  }
  tensors_.push_back(std::make_shared<std::string>(std::move(payload)));
  return {};
}

Result<Run> Answer::read_run(std::string_view payload) const {
  Run run = TRY(decode_run(payload, sender_));
  for (const std::shared_ptr<std::string>& frame : tensors_) {
    TensorTag tag;
    std::memcpy(&tag, frame->data(), sizeof tag);
    if (tag.output >= run.outputs.size() ||
        static_cast<std::size_t>(tag.type) >= all_element_types().size()) {
      return malformed_tensor();
    }
    Output& output = run.outputs[tag.output];
    auto tensor = Tensor::view_of(tag.type, output.shape,
                                  std::as_bytes(std::span(*frame)).subspan(sizeof tag), frame);
    if (!tensor || (tag.expected == 0 && tag.type != output.type)) return malformed_tensor();
    (tag.expected != 0 ? output.expected : output.data) = std::move(*tensor);
  }
  return run;
}

}  // namespace wattlab::lab
