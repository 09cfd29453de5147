#include "core/lab/front_end/program.h"

namespace wattlab::lab {

OpenedProgram open_mil(const ProgramInput&, Backend&) { return fail("PLACEHOLDER: mil front end"); }

}  // namespace wattlab::lab
