#include "core/ptx/launch.h"

#include <algorithm>
#include <set>

namespace wattlab::ptx {

Dim3 extent_of(const Tuning& tuning) {
  const auto value = [&](std::size_t i) { return i < tuning.values.size() ? tuning.values[i] : 1; };
  return {value(0), value(1), value(2)};
}

LaunchShape as_launched(const Function& entry, LaunchShape shape) {
  const Tuning* declared = entry.tuning("reqnctapercluster");
  if (declared == nullptr) return shape;
  const Dim3 cluster = shape.cluster.value_or(extent_of(*declared));
  shape.cluster = cluster;
  if (entry.tuning("blocksareclusters") != nullptr) {
    const auto times = [](std::uint64_t clusters, std::uint32_t blocks) {
      return static_cast<std::uint32_t>(std::min<std::uint64_t>(clusters * blocks, UINT32_MAX));
    };
    const Dim3 grid = shape.grid;
    shape.grid = {times(grid.x, cluster.x), times(grid.y, cluster.y), times(grid.z, cluster.z)};
  }
  return shape;
}

bool needs_cooperative_launch(const Module& module, const Function& entry) {
  std::set<const Function*> reached{&entry};
  for (std::vector<const Function*> work{&entry}; !work.empty();) {
    const Function* function = work.back();
    work.pop_back();
    for (const Statement& statement : function->body) {
      const auto* instruction = std::get_if<Instruction>(&statement);
      if (instruction == nullptr) continue;
      for (const Operand& operand : instruction->operands) {
        if (operand.kind == OperandKind::special && operand.special == Special::envreg &&
            (operand.value == 1 || operand.value == 2)) {
          return true;
        }
        if (operand.kind != OperandKind::name) continue;
        const Symbol& symbol = module.symbols[operand.symbol];
        if (symbol.kind != SymbolKind::function) continue;
        const Function* callee = &module.functions[symbol.function];
        if (reached.insert(callee).second) work.push_back(callee);
      }
    }
  }
  return false;
}

}  // namespace wattlab::ptx
