#pragma once

#include <optional>
#include <vector>

#include "core/kernel/report.h"
#include "core/mil/scope.h"

namespace wattlab::mil {

/// The work of an op, from its declared shapes. Open dimensions leave it unknown.
struct Cost {
  /// A multiply and an add count one each.
  std::optional<double> operations = 0;
  /// Read and written, with weights at their stored size.
  std::optional<double> bytes = 0;
  /// Elements of weights. Those that several ops share count at the first.
  double parameters = 0;
};

struct OperationCost {
  const Operation* operation = nullptr;
  Cost cost;
};

/// For each op but the constants, in the order of the text.
std::vector<OperationCost> operation_costs(const Function& function, const Scope& scope);
Cost total_cost(const std::vector<OperationCost>& costs);

/// "ops", "parameters", and "operations" and "bytes" where they are known.
std::vector<Fact> cost_facts(const Function& function);

/// Whether a constant holds weights, and not a setting such as strides or an epsilon.
bool holds_weights(const Type& type);

}  // namespace wattlab::mil
