#include "core/language/ptx/launch_rules.h"

#include "core/base/text.h"
#include "core/kernel/launch_limits.h"
#include "core/ptx/launch.h"

namespace wattlab::lab {
namespace {

Result<const ptx::Function*> find_entry(const ptx::Module& module, std::string_view name) {
  const ptx::Function* entry = module.find_function(name);
  if (entry != nullptr && entry->is_entry && entry->defined) return entry;
  return fail(module.at({}), "there is no entry named '{}'", name);
}

Status check_cluster(const ptx::Module& module, const ptx::Function& entry,
                     const LaunchShape& shape) {
  const LaunchShape launched = as_launched(entry, shape);
  if (const auto* rule = entry.tuning("reqnctapercluster")) {
    if (*launched.cluster != extent_of(*rule)) {
      return fail(module.at(rule->position),
                  "the kernel declares clusters of {}, but the launch has {}",
                  spelled(extent_of(*rule)), spelled(*launched.cluster));
    }
    TRY(at(module.at(rule->position), check_launch_limits(launched)));
  }
  if (const auto* rule = entry.tuning("explicitcluster"); rule != nullptr && !launched.cluster) {
    return fail(module.at(rule->position),
                "the kernel needs the size of its clusters; give cluster = […] in the experiment");
  }
  if (const auto* rule = entry.tuning("maxclusterrank");
      rule != nullptr && launched.cluster.value_or(Dim3{}).volume() > extent_of(*rule).volume()) {
    return fail(module.at(rule->position), ".maxclusterrank allows {} in a cluster, but it has {}",
                counted(extent_of(*rule).volume(), "block"),
                launched.cluster.value_or(Dim3{}).volume());
  }
  return {};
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
  return check_cluster(module, function, shape);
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
