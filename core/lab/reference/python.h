#pragma once

#include <stop_token>

#include "core/base/units.h"
#include "core/record/experiment.h"

namespace wattlab::lab {

/// An argument as a reference sees it. A scalar has no dimensions.
struct OfferedValue {
  std::string name;
  Tensor data;
  bool is_scalar = false;
};

struct PythonCall {
  Reference reference;
  std::vector<OfferedValue> values;
  Params params;
  /// All that could be asked for, where `values` and `params` hold only what will be.
  std::vector<std::string> offered;
  Seconds limit{};
};

struct PythonReply {
  std::vector<RightValues> answers;
  /// The function's parameters. Empty if it takes whatever there is.
  std::optional<std::vector<std::string>> names;
  /// The user's files that it read.
  std::vector<std::string> files;
  std::string printed;
};

/// Calls the function in the user's interpreter. The answers are files in `folder`.
Result<PythonReply> call_python(const PythonCall& call, const fs::path& folder,
                                const std::stop_token& stop);

}  // namespace wattlab::lab
