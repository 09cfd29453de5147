#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/kernel/report.h"

namespace wattlab::cuda {

/// What a compiled entry needs of a multiprocessor.
struct Resources {
  int registers = 0;
  /// Static shared memory of one block.
  std::size_t shared_bytes = 0;
  /// The stack and spills of one thread.
  std::size_t local_bytes = 0;
  std::optional<std::size_t> spill_store_bytes;
  std::optional<std::size_t> spill_load_bytes;
};

/// The figures for each entry in a verbose log of ptxas.
std::map<std::string, Resources, std::less<>> read_resources(std::string_view log);

/// The share of a multiprocessor's warps that blocks of this size can fill, in percent, from the
/// published limits. Nothing for an architecture whose limits are not known here.
std::optional<double> occupancy(int architecture, const Resources& resources, int block_threads,
                                std::size_t dynamic_shared_bytes);

/// Each fact gets `origin` as its note.
std::vector<Fact> facts_of(const Resources& resources, std::size_t dynamic_shared_bytes,
                           const std::string& origin);
Fact occupancy_fact(double percent, int block_threads, const std::string& origin);

}  // namespace wattlab::cuda
