#include "app/commands/commands.h"

namespace wattlab::app {

Action declare_sweep(Flags&) {
  return [] { return ExitCode::bad_input; };
}  // PLACEHOLDER

}  // namespace wattlab::app
