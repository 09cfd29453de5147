#include "core/language/ptx/launch_rules.h"

#include "core/base/text.h"
#include "core/kernel/launch_limits.h"

namespace wattlab::lab {
namespace {

Dim3 extent_of(const ptx::Tuning& tuning) {
  const auto value = [&](std::size_t i) { return i < tuning.values.size() ? tuning.values[i] : 1; };
  return {value(0), value(1), value(2)};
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
  if (module.address_size == 32) {
    return fail(module.at(module.target_position),
                "only 64-bit modules run; write '.address_size 64'");
  }
  TRY(at(place, check_launch_limits(shape)));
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
