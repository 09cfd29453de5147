#include "core/lab/front_end/program.h"

namespace wattlab::lab {

OpenedProgram open_cuda_cpp(const ProgramInput&, Backend&) {
  return fail("PLACEHOLDER: cuda_cpp front end");
}

}  // namespace wattlab::lab
