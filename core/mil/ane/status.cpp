#include "core/mil/ane/status.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>

#include "core/base/text.h"

namespace wattlab::mil {
namespace {

constexpr std::string_view orion = "mechramc/Orion";
constexpr std::string_view orion_constraints = "mechramc/Orion, docs/ane_constraints.md";
constexpr std::string_view maderix = "maderix/ANE";
constexpr std::string_view both = "maderix/ANE and mechramc/Orion";
constexpr std::string_view apple = "apple/ml-vision-transformers-ane";

struct Reported {
  /// Separated by spaces.
  std::string_view kinds;
  AneVerdict verdict;
};

constexpr std::string_view in_use = "programs that run there use it";

constexpr auto reports = std::to_array<Reported>({
    {"gelu silu", {AneStatus::fails, "it is reported not to compile", orion_constraints}},
    {"concat",
     {AneStatus::unknown, "one project uses it, and for the other it does not compile", both}},
    {"add cast conv matmul mul pow reduce_sum reshape sigmoid softmax sub transpose",
     {AneStatus::runs, in_use, both}},
    {"dequantize quantize scaled_dot_product_attention slice_by_size",
     {AneStatus::runs, in_use, maderix}},
    {"exp identity reduce_max reduce_mean relu rsqrt slice_by_index sqrt tanh",
     {AneStatus::runs, in_use, orion}},
});

const AneVerdict* report_on(std::string_view kind) {
  const auto found = std::ranges::find_if(reports, [&](const Reported& row) {
    return std::ranges::count(split(row.kinds, ' '), kind) > 0;
  });
  return found == reports.end() ? nullptr : &found->verdict;
}

bool has_types_in_use(const Operation& operation, const Scope& scope) {
  const DataType result = operation.outputs.front().type.element;
  if (operation.kind == "quantize") return result == DataType::int8;
  if (operation.kind != "cast") return result == DataType::fp16;
  const auto is_float = [](DataType type) {
    return type == DataType::fp16 || type == DataType::fp32;
  };
  const Type* x = scope.type_of(operation, "x");
  return x != nullptr && is_float(x->element) && is_float(result);
}

bool has_computed_bounds(const Operation& operation, const Scope& scope) {
  return std::ranges::any_of(std::array{"begin", "end", "size", "shape"}, [&](const char* name) {
    return operation.input(name) != nullptr && scope.literal_of(operation, name) == nullptr;
  });
}

/// The two projects use only 1×1 kernels.
AneVerdict convolution_verdict(const Operation& operation, const Scope& scope,
                               AneVerdict reported) {
  const Input* given = operation.input("weight");
  const Definition* source =
      given != nullptr && !given->operands.empty() ? scope.find(given->operands[0].name) : nullptr;
  if (source != nullptr && (source->operation == nullptr || !is_constant(*source->operation))) {
    return {AneStatus::unknown, "the reports cover it only with constant weights", both};
  }
  const Type* weight = scope.type_of(operation, "weight");
  const Value* dilations = scope.literal_of(operation, "dilations");
  bool is_usual = weight != nullptr && weight->shape.size() == 4;
  for (std::size_t i = 0; dilations != nullptr && i < dilations->numbers.size(); ++i) {
    is_usual = is_usual && to_double(dilations->numbers.at(i)) == 1;
  }
  const std::int64_t kernel = is_usual ? std::max(weight->shape[2], weight->shape[3]) : 0;
  if (kernel == 1) return reported;
  if (kernel > 1 && kernel <= 3)
    return {AneStatus::runs, "models made for the engine use it", apple};
  return {AneStatus::unknown, "the reports cover only undilated 2-D kernels of up to 3×3", apple};
}

}  // namespace

AneVerdict ane_verdict(const Operation& operation, const Scope& scope) {
  if (operation.kind == "scaled_dot_product_attention" && operation.input("attn_mask") != nullptr) {
    return {AneStatus::fails, "its mask is reported to be ignored", both};
  }
  const AneVerdict* reported = report_on(operation.kind);
  if (reported == nullptr || operation.outputs.empty()) {
    return {AneStatus::unknown, "no report covers it", both};
  }
  if (reported->status != AneStatus::runs) return *reported;
  const auto unknown = [&](std::string_view reason) {
    return AneVerdict{AneStatus::unknown, reason, reported->source};
  };
  constexpr std::size_t highest_rank = 4;
  if (!has_types_in_use(operation, scope)) return unknown("the reports cover it only in fp16");
  if (operation.outputs.front().type.shape.size() > highest_rank) {
    return unknown("the reports cover it only with up to four axes");
  }
  if (has_computed_bounds(operation, scope)) {
    return unknown("the reports cover it only with constant bounds");
  }
  return operation.kind == "conv" ? convolution_verdict(operation, scope, *reported) : *reported;
}

std::string to_string(const AneVerdict& verdict) {
  return fmt::format("{} ({})", verdict.reason, verdict.source);
}

Report ane_summary(const Program& program, const Function& function) {
  constexpr std::size_t most_named = 12;
  const Scope scope(function);
  std::map<AneStatus, std::size_t> counts;
  std::vector<std::string_view> kinds;
  Position first;
  for_each_operation(function.body, [&](const Operation& operation) {
    if (is_constant(operation)) return;
    const AneStatus status = ane_verdict(operation, scope).status;
    ++counts[status];
    if (status != AneStatus::unknown) return;
    if (kinds.empty()) first = operation.position;
    if (kinds.size() > most_named || std::ranges::count(kinds, operation.kind) > 0) return;
    kinds.push_back(kinds.size() == most_named ? std::string_view("…") : operation.kind);
  });
  Report report;
  for (const AneStatus status : {AneStatus::runs, AneStatus::fails, AneStatus::unknown}) {
    report.facts.push_back({fmt::format("ane_{}", to_string(status)),
                            fmt::format("ANE: {}", to_string(status)),
                            static_cast<double>(counts[status])});
  }
  if (kinds.empty()) return report;
  report.diagnostics.push_back(
      {program.at(first), Severity::note,
       fmt::format("ANE: it is unknown whether the Neural Engine takes {} here: {}. (Source: {})",
                   counted(counts[AneStatus::unknown], "op"), fmt::join(kinds, ", "), both)});
  return report;
}

}  // namespace wattlab::mil
