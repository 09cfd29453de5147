#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/backend/backend.h"
#include "core/record/experiment.h"
#include "core/record/test_outcome.h"

namespace wattlab::lab {

/// A source that its front end has read and validated. Every diagnostic that comes out of it, or
/// out of its kernels, is placed in the user's source and not in generated code.
class SourceProgram {
 public:
  virtual ~SourceProgram() = default;

  virtual Description describe() = 0;
  /// The kernel may refer to this program and to `backend`; both outlive it.
  virtual Result<std::unique_ptr<Kernel>> compile(Backend& backend,
                                                  const CompileRequest& request) = 0;
  /// The parameters that the source itself proposes: the points of an `autotune`, and guesses for
  /// constants that have no value.
  virtual std::vector<Params> configurations() const { return {}; }
  /// Adds what the compiler has decided, such as the block. Gives notes on that.
  virtual Result<Diagnostics> complete(Experiment&) const { return {}; }
  /// What `wattlab ptx` prints.
  virtual Result<std::string> generate_ptx(Backend&, const CompileOptions&) {
    return fail("this source has no PTX form");
  }
  /// The packed bytes of a Lua stream.
  virtual Result<Tensor> pack_stream(const std::string& name) {
    return fail("the stream '{}' needs a Lua source", name);
  }
  /// Runs the tests of a Lua program's fragments.
  virtual Result<std::vector<TestOutcome>> run_tests(Backend&) {
    return fail("only Lua sources have tests");
  }
};

enum class Purpose { check, run, test };

/// What a front end opens.
struct ProgramInput {
  /// `${name}` is already replaced in the text, except in Lua. For `.mlmodelc`, `.mlpackage` and
  /// `.mlmodel` the text is empty, unless it is an edited MIL text that stands in for the model's.
  Source source;
  Params params;
  Purpose purpose = Purpose::run;
  /// The entries that the experiment names, with `${}` replaced.
  std::vector<std::string> entries;
  CudaSpec cuda;
  TritonSpec triton;
  /// The experiment's, for a compiler that specializes on their types.
  std::vector<ValueSpec> arguments;
  /// Only `describe` and `configurations` will be asked, so a front end may skip its compile.
  bool only_describes = false;
};

using OpenedProgram = Result<std::unique_ptr<SourceProgram>>;

/// `backend` is the runner's. Only MLIR needs it this early, since its parser lives there.
OpenedProgram open_program(Language language, const ProgramInput& input, Backend& backend);

OpenedProgram open_ptx(const ProgramInput& input, Backend& backend);
OpenedProgram open_lua(const ProgramInput& input, Backend& backend);
OpenedProgram open_cuda_cpp(const ProgramInput& input, Backend& backend);
OpenedProgram open_mil(const ProgramInput& input, Backend& backend);
OpenedProgram open_mlir(const ProgramInput& input, Backend& backend);
OpenedProgram open_triton(const ProgramInput& input, Backend& backend);

}  // namespace wattlab::lab
