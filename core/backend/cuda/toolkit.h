#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/source.h"

namespace wattlab::cuda {

/// Where a CUDA toolkit may be: CUDA_HOME, CUDA_PATH, above the nvcc on PATH, the usual
/// places, then those where pip and conda put NVIDIA's packages.
std::vector<fs::path> toolkit_folders();
/// Puts NVRTC and its headers in one of those folders, and needs no root and no virtual
/// environment.
inline constexpr std::string_view nvrtc_install_command =
    "python3 -m pip install --target ~/.local/share/wattlab/cuda nvidia-cuda-nvrtc~=13.0.0 "
    "nvidia-cuda-runtime~=13.0.0 nvidia-cuda-crt~=13.0.0 nvidia-cuda-cccl~=13.0.0";
/// A program of the toolkit. WATTLAB_CUDA_TOOLS, if set, names the only folder to look in.
std::optional<fs::path> find_tool(std::string_view name);

/// The text with every byte that is not ASCII blanked. NVIDIA's assembler refuses those even in a
/// comment, and checked PTX has them only in comments and file names.
std::string ascii_only(std::string_view ptx);

/// The errors and warnings in a log of ptxas, which the driver holds a copy of.
Diagnostics read_assembler_log(std::string_view log, const std::string& path);

/// The machine code of one entry, or nothing where no disassembler is installed.
std::optional<std::string> disassemble(std::string_view cubin, std::string_view entry);

}  // namespace wattlab::cuda
