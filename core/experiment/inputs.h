#pragma once

#include "core/experiment/arguments.h"

namespace wattlab::lab {

/// An experiment's values, made for the entries that a source has.
struct Inputs {
  /// Without options.
  CompileRequest request;
  /// For each argument, what the experiment says of it and the parameter that first takes it. A
  /// struct's buffers are arguments too, with names such as `span.data`.
  std::vector<ValueSpec> specs;
  std::vector<Parameter> parameters;
  std::vector<ValueSpec> results;
  /// The scalars inside structs, such as `span.size`.
  std::vector<NamedTensor> members;
};

Result<Inputs> make_inputs(const Experiment& experiment, const Description& description,
                           const StreamPacker& pack);

}  // namespace wattlab::lab
