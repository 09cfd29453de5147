#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "core/record/run.h"
#include "core/runner/untrusted.h"

namespace wattlab::lab {

/// Calls `send(tag, elements)` for the payload of each of a run's `tensor` frames.
void for_each_tensor(const Run& run,
                     const std::function<void(std::string_view, std::string_view)>& send);

/// The most bytes of tensors that one job may bring back: this machine's memory.
std::size_t max_answer_bytes();

/// Puts a run together from the payloads of its frames.
class Answer {
 public:
  explicit Answer(Sender sender) : sender_(sender) {}

  Status add_tensor(std::string payload);
  /// The run in a `checked` or `done` payload, with the tensors that have come.
  Result<Run> read_run(std::string_view payload) const;

 private:
  Sender sender_;
  std::vector<std::shared_ptr<std::string>> tensors_;
  std::size_t bytes_ = 0;
};

}  // namespace wattlab::lab
