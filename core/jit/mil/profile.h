#pragma once

#include "core/jit/mil/probe.h"
#include "core/kernel/kernel.h"
#include "core/mil/program.h"

namespace wattlab::jit {

/// The probe outlives the kernel.
using CompileModel = std::function<Result<std::unique_ptr<Kernel>>(const CompileRequest&, Probe*)>;

/// A kernel that looks at each op's output, in the model's precision and in f32. With
/// `request.options.profile` it times each op too, which takes a second compile.
Result<std::unique_ptr<Kernel>> compile_by_layer(const CompileModel& compile,
                                                 std::shared_ptr<const mil::Program> program,
                                                 const CompileRequest& request);

}  // namespace wattlab::jit
