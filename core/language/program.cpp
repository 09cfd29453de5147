#include "core/language/program.h"

namespace wattlab::lab {

OpenedProgram open_program(Language language, const ProgramInput& input, Backend& backend) {
  constexpr std::array front_ends{open_ptx, open_lua,  open_cuda_cpp,
                                  open_mil, open_mlir, open_triton};
  static_assert(front_ends.size() == languages.size());
  return front_ends.at(static_cast<std::size_t>(language))(input, backend);
}

}  // namespace wattlab::lab
