#include "core/lab/front_end/ptx/launch_rules.h"

#include "core/base/text.h"

namespace wattlab::lab {
namespace {

constexpr std::uint64_t max_block_threads = 1024;
constexpr Dim3 max_block{1024, 1024, 64};
constexpr Dim3 max_grid{2147483647, 65535, 65535};

std::string spelled(Dim3 size) { return fmt::format("[{}, {}, {}]", size.x, size.y, size.z); }

Dim3 extent_of(const ptx::Tuning& tuning) {
  const auto value = [&](std::size_t i) { return i < tuning.values.size() ? tuning.values[i] : 1; };
  return {value(0), value(1), value(2)};
}

Status check_extent(std::string_view name, Dim3 size, Dim3 limit) {
  if (size.x == 0 || size.y == 0 || size.z == 0) {
    return fail("the {} {} is empty; each dimension must be at least 1", name, spelled(size));
  }
  if (size.x > limit.x || size.y > limit.y || size.z > limit.z) {
    return fail("the {} {} is too large; its dimensions may be at most {}", name, spelled(size),
                spelled(limit));
  }
  return {};
}

Result<const ptx::Function*> find_entry(const ptx::Module& module, std::string_view name) {
  const ptx::Function* entry = module.find_function(name);
  if (entry != nullptr && entry->is_entry && entry->defined) return entry;
  return fail(module.at({}), "there is no entry named '{}'", name);
}

}  // namespace

Status check_shape(const ptx::Module& module, std::string_view entry, const LaunchShape& shape) {
  const ptx::Function& function = *TRY(find_entry(module, entry));
  const Location place = module.at(function.position);
  const Dim3 block = shape.block;
  if (module.address_size != 64) {
    return fail(module.at(module.target_position),
                "only 64-bit modules run; put '.address_size 64' after .target");
  }
  TRY(at(place, check_extent("grid", shape.grid, max_grid)));
  TRY(at(place, check_extent("block", block, max_block)));
  if (block.volume() > max_block_threads) {
    return fail(place, "the block {} is too large: it has {} threads, and the limit is {}",
                spelled(block), block.volume(), max_block_threads);
  }
  if (const auto* rule = function.tuning("reqntid"); rule != nullptr && extent_of(*rule) != block) {
    return fail(module.at(rule->position), ".reqntid requires the block {}, but the launch has {}",
                spelled(extent_of(*rule)), spelled(block));
  }
  if (const auto* rule = function.tuning("maxntid");
      rule != nullptr && block.volume() > extent_of(*rule).volume()) {
    return fail(module.at(rule->position), ".maxntid allows {} threads in a block, but {} has {}",
                extent_of(*rule).volume(), spelled(block), block.volume());
  }
  if (const auto* rule = function.tuning("reqnctapercluster");
      rule != nullptr && function.tuning("blocksareclusters") == nullptr) {
    const Dim3 cluster = extent_of(*rule);
    if (cluster.volume() != 0 && (shape.grid.x % cluster.x != 0 || shape.grid.y % cluster.y != 0 ||
                                  shape.grid.z % cluster.z != 0)) {
      return fail(module.at(rule->position), "the grid {} does not divide into clusters of {}",
                  spelled(shape.grid), spelled(cluster));
    }
  }
  return {};
}

Status check_parameters(const ptx::Module& module, std::string_view entry,
                        const ParameterBytes& parameters) {
  const ptx::Function& function = *TRY(find_entry(module, entry));
  if (parameters.size() != function.parameters.size()) {
    return fail(module.at(function.position), "{} takes {}, but the launch gives {}", entry,
                counted(function.parameters.size(), "argument"), parameters.size());
  }
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const ptx::Variable& formal = *function.parameters[i];
    if (parameters[i].size() != formal.size()) {
      return fail(module.at(formal.position), "{} takes {}, but argument {} has {}", formal.name,
                  counted(formal.size(), "byte"), i + 1, parameters[i].size());
    }
  }
  return {};
}

}  // namespace wattlab::lab
