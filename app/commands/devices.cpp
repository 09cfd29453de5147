#include "app/commands/commands.h"

namespace wattlab::app {

Action declare_devices(Flags&) {
  return [] { return ExitCode::bad_input; };
}  // PLACEHOLDER

}  // namespace wattlab::app
