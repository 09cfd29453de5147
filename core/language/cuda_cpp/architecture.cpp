#include "core/language/cuda_cpp/architecture.h"

#include <algorithm>
#include <array>

#include "core/language/cuda_cpp/tokens.h"

namespace wattlab::lab {
namespace {

/// Parts of names, and of instructions in `asm`.
constexpr auto hopper_words = std::to_array<std::string_view>({"wgmma",
                                                               "cp.async.bulk",
                                                               "cp.reduce.async",
                                                               "cp_async_bulk",
                                                               "cp_reduce_async",
                                                               "CUtensorMap",
                                                               "tensormap",
                                                               "expect_tx",
                                                               "arrive_tx",
                                                               "memcpy_async_tx",
                                                               "try_wait",
                                                               "stmatrix",
                                                               "elect.sync",
                                                               "elect_sync",
                                                               "setmaxnreg",
                                                               "griddepcontrol",
                                                               "GridDependency",
                                                               "ProgrammaticLaunch",
                                                               "proxy.async",
                                                               "proxy_async",
                                                               "__cluster",
                                                               "this_cluster",
                                                               "cluster_group",
                                                               "::cluster",
                                                               "barrier.cluster",
                                                               "%cluster",
                                                               "%ncluster",
                                                               "mapa.",
                                                               "getctarank",
                                                               "st.async",
                                                               "st_async",
                                                               "red.async",
                                                               "red_async",
                                                               "_SM90_",
                                                               "SM_90",
                                                               "SM90_",
                                                               "Sm90",
                                                               ".e4m3",
                                                               ".e5m2",
                                                               "__block_size__"});

bool uses_hopper(const Source& source) {
  return std::ranges::any_of(tokenize_cpp(source.text), [](const CppToken& token) {
    return std::ranges::any_of(hopper_words, [&](std::string_view word) {
      return token.text.find(word) != std::string_view::npos;
    });
  });
}

}  // namespace

bool uses_hopper(const Source& source, std::span<const Source> headers) {
  return uses_hopper(source) ||
         std::ranges::any_of(headers, [](const Source& header) { return uses_hopper(header); });
}

}  // namespace wattlab::lab
