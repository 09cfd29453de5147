#pragma once

#include <span>

#include "app/command_line.h"

namespace wattlab::app {

Action declare_check(Flags& flags);
Action declare_compare(Flags& flags);
Action declare_devices(Flags& flags);
Action declare_exec(Flags& flags);
Action declare_export(Flags& flags);
Action declare_import(Flags& flags);
Action declare_monitor(Flags& flags);
Action declare_ptx(Flags& flags);
Action declare_python(Flags& flags);
Action declare_rewrite(Flags& flags);
Action declare_roofline(Flags& flags);
Action declare_run(Flags& flags);
Action declare_screenshot(Flags& flags);
Action declare_selftest(Flags& flags);
Action declare_serve(Flags& flags);
Action declare_sweep(Flags& flags);
Action declare_window(Flags& flags);

std::span<const Subcommand> subcommands();
/// `parse`, with the commands of `wattlab`.
tl::expected<Invocation, ExitCode> read_command_line(int argc, char** argv);

}  // namespace wattlab::app
