#include "app/commands/commands.h"

#include <array>

#include "app/via.h"
#include "core/backend/devices.h"
#include "core/runner/serve.h"

namespace wattlab::app {
namespace {

Action declare_runner(Flags& flags) {
  auto device = std::make_shared<std::string>();
  flags.required("DEVICE", *device, "The device to take jobs for");
  return [device]() -> ExitCode { lab::serve_jobs([&] { return lab::open_backend(*device); }); };
}

constexpr auto all_subcommands = std::to_array<Subcommand>({
    {"devices", "List the devices, and what each can run and sense", "wattlab devices",
     declare_devices},
    {"monitor", "Print power, utilization and other readings",
     "wattlab monitor --interval 100 --count 10 --json", declare_monitor},
    {"run", "Compile a kernel, check its answer and measure it",
     "wattlab run saxpy.toml --set n=4096 --save out", declare_run},
    {"check", "Validate a source or an experiment without running it",
     "wattlab check model.mlpackage", declare_check},
    {"ptx", "Print the PTX for a Lua, CUDA C++, Triton or MLIR source",
     "wattlab ptx flame.lua --test", declare_ptx},
    {"rewrite", "Rewrite a Core ML model for the Neural Engine, and save it",
     "wattlab rewrite model.mlpackage -o fixed.mlpackage", declare_rewrite},
    {"sweep", "Run an experiment over its [sweep] values", "wattlab sweep block_sweep.toml",
     declare_sweep},
    {"compare", "Compare variants, experiments or two sessions",
     "wattlab compare old.toml new.toml --fail-above 5", declare_compare},
    {"roofline", "Measure a device's bandwidth and peak arithmetic",
     "wattlab roofline --device cpu", declare_roofline},
    {"exec", "Measure the time and energy of any program", "wattlab exec -- python train.py",
     declare_exec},
    {"import", "Make a session from a log of nvidia-smi or from a CSV",
     "wattlab import gpu.csv -o gpu.wattlab", declare_import},
    {"export", "Write a session as a report, a chart or data",
     "wattlab export night.wattlab -o report.html", declare_export},
    {"screenshot", "Draw the window into a picture, with no display",
     "wattlab screenshot saxpy.toml -o saxpy.png --size 1280x800", declare_screenshot},
    {"serve", "Serve the readings as /metrics for Prometheus",
     "wattlab serve --listen 127.0.0.1:9847", declare_serve},
    {"selftest", "Check every device, and write a file for a bug report",
     "wattlab selftest -o report.json", declare_selftest},
    {"agent", nullptr, "wattlab agent --identify", declare_agent},
    {"python", nullptr, "wattlab python", declare_python},
    {"runner", nullptr, "wattlab runner cuda:0", declare_runner},
});

constexpr Subcommand window{"",
                            "Wattlab: is this kernel right, how fast is it, and what does it cost "
                            "in joules?\nWith no command, opens the window.",
                            "wattlab kernel.ptx", declare_window};

}  // namespace

std::span<const Subcommand> subcommands() { return all_subcommands; }

tl::expected<Invocation, ExitCode> read_command_line(int argc, char** argv) {
  return parse(argc, argv, all_subcommands, window);
}

}  // namespace wattlab::app
