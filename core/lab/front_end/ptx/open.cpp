#include "core/lab/front_end/program.h"

namespace wattlab::lab {

OpenedProgram open_ptx(const ProgramInput&, Backend&) { return fail("PLACEHOLDER: ptx front end"); }

}  // namespace wattlab::lab
