#include "core/lab/front_end/program.h"

namespace wattlab::lab {

OpenedProgram open_lua(const ProgramInput&, Backend&) { return fail("PLACEHOLDER: lua front end"); }

}  // namespace wattlab::lab
