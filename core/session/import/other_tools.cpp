#include "core/session/import/other_tools.h"

#include <array>

#include "core/session/import/rows.h"

namespace wattlab::session::importing {
namespace {

struct Sign {
  std::string_view tool;
  /// Near the top of its logs.
  std::string_view text;
};

constexpr auto signs = std::to_array<Sign>({
    {"nvidia-smi without options", "| NVIDIA-SMI "},
    {"nvidia-smi -q", "NVSMI LOG"},
    {"nvidia-smi -q -x", "<nvidia_smi_log>"},
    {"tegrastats", "(lfb "},
    {"dcgm-exporter", "# HELP DCGM_"},
    {"rocm-smi", "ROCm System Management Interface"},
    {"rocm-smi", "Graphics Package Power"},
    {"amd-smi", "GFX_CLK"},
    {"amd-smi", "gfx_clk"},
    {"amd-smi", "SOCKET_POWER"},
    {"amd-smi", "socket_power"},
    {"intel_gpu_top", "RC6"},
    {"xpu-smi", "DeviceId, GPU "},
    {"turbostat", "PkgWatt"},
    {"turbostat", "Bzy_MHz"},
    {"powermetrics", "*** Sampled system activity"},
    {"macmon", "\"ane_power\""},
    {"GPU-Z", "GPU Clock [MHz] ,"},
    {"HWiNFO", "Virtual Memory Committed"},
    {"CodeCarbon", "emissions_rate"},
});

}  // namespace

Failure blame_other_tool(const Source& log, Failure failure) {
  if (failure.kind != FailureKind::bad_input) return failure;
  constexpr std::size_t top_bytes = 8192;
  const std::string_view top = std::string_view(log.text).substr(0, top_bytes);
  for (const auto& [tool, text] : signs) {
    const std::size_t at = top.find(text);
    if (at == std::string_view::npos) continue;
    for (Diagnostic& diagnostic : failure.diagnostics) diagnostic.severity = Severity::note;
    failure.diagnostics.insert(
        failure.diagnostics.begin(),
        {locate(log, top.substr(at)), Severity::error,
         fmt::format("this looks like a log of {}; Wattlab reads those of nvidia-smi --query-gpu, "
                     "nvidia-smi dmon and dcgmi dmon, and `wattlab monitor --record` makes its own",
                     tool)});
    break;
  }
  return failure;
}

}  // namespace wattlab::session::importing
