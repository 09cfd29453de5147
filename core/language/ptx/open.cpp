#include "core/language/program.h"
#include "core/language/ptx/ptx_program.h"

namespace wattlab::lab {

OpenedProgram open_ptx(const ProgramInput& input, Backend&) {
  return std::make_unique<PtxProgram>(
      TRY(PtxProgram::create({.ptx = input.source}, input.purpose)));
}

}  // namespace wattlab::lab
