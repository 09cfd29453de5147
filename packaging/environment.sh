# shellcheck shell=bash
# Puts on the PATH what packaging/install took from conda-forge. Source it again after installing.
data_folder=${XDG_DATA_HOME:-$HOME/.local/share}/wattlab

# The compiler and every library, on a system whose own packages will not do.
conda_environment=${WATTLAB_CONDA:-$data_folder/conda}
# The few tools that Debian lacks, on one whose packages do.
conda_tools=$data_folder/tools
# Triton is apart from both, and not on the PATH: it needs an older Python than they may have.
conda_triton=$data_folder/triton

uses_conda() { [ -n "${WATTLAB_CONDA:-}" ] || [ -x "$conda_environment/bin/clang++" ]; }

if uses_conda; then
  PATH=$conda_environment/bin:$PATH
elif [ -d "$conda_tools/bin" ]; then
  PATH=$PATH:$conda_tools/bin
fi
