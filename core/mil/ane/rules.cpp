#include "core/mil/ane/rules.h"

#include <algorithm>
#include <array>

#include "core/base/text.h"

namespace wattlab::mil {
namespace {

constexpr std::string_view orion = "mechramc/Orion, docs/ane_constraints.md";
constexpr std::string_view maderix = "maderix/ANE";
constexpr std::string_view both = "mechramc/Orion, docs/ane_constraints.md; maderix/ANE";

struct Context {
  const Scope& scope;
  std::string_view version;
};

/// Whether the value is an input of the function, at most cast or rearranged on the way.
bool comes_from_input(const Operand& operand, const Scope& scope) {
  constexpr int longest_chain = 8;
  const Definition* definition = scope.find(operand.name);
  for (int step = 0; step < longest_chain && definition != nullptr; ++step) {
    const Operation* maker = definition->operation;
    if (maker == nullptr) return true;
    const Input* x = maker->input("x");
    const bool passes_on = maker->kind == "cast" || maker->kind == "reshape" ||
                           maker->kind == "transpose" || maker->kind.starts_with("slice_by");
    if (!passes_on || x == nullptr || x->operands.empty()) return false;
    definition = scope.find(x->operands[0].name);
  }
  return false;
}

bool takes_weights_from_input(const Operation& operation, const Scope& scope) {
  const Input* weights = operation.input(operation.kind == "matmul" ? "y" : "weight");
  return weights != nullptr && !weights->operands.empty() &&
         comes_from_input(weights->operands[0], scope);
}

bool is_wide_float(const Type& type) {
  return type.kind == TypeKind::tensor && !type.shape.empty() &&
         (type.element == DataType::fp32 || type.element == DataType::fp64);
}

struct OperationRule {
  AneRule rule;
  bool (*applies)(const Operation&, const Context&);
};

constexpr auto operation_rules = std::to_array<OperationRule>({
    {{Severity::warning, "the Neural Engine is reported to ignore the mask, giving wrong results",
      "Write the attention as matmul, add the mask, softmax, matmul, as `wattlab rewrite` does",
      both},
     [](const Operation& operation, const Context&) {
       return operation.kind == "scaled_dot_product_attention" &&
              operation.input("attn_mask") != nullptr;
     }},
    {{Severity::warning, "gelu is reported not to compile for the Neural Engine",
      "Write its tanh approximation with mul, add and tanh, as `wattlab rewrite` does", orion},
     [](const Operation& operation, const Context&) { return operation.kind == "gelu"; }},
    {{Severity::warning, "silu is reported not to compile for the Neural Engine",
      "Write it with sigmoid and mul, as `wattlab rewrite` does", orion},
     [](const Operation& operation, const Context&) { return operation.kind == "silu"; }},
    {{Severity::note,
      "the Neural Engine is reported to work best with convolutions on the layout [1, C, 1, S]",
      "Write the linear layer as a 1x1 convolution, as `wattlab rewrite` does", maderix},
     [](const Operation& operation, const Context&) { return operation.kind == "linear"; }},
    {{Severity::warning,
      "concat is reported not to compile for the Neural Engine, though maderix/ANE uses it",
      "If the compile fails, return the parts as separate outputs", orion},
     [](const Operation& operation, const Context&) { return operation.kind == "concat"; }},
    {{Severity::warning,
      "on M5 the Neural Engine is reported to reject weights from an input in MIL 1.5",
      "Write program(1.3) and the opset ios17", maderix},
     [](const Operation& operation, const Context& context) {
       return parse_double(context.version) >= 1.5 &&
              takes_weights_from_input(operation, context.scope);
     }},
    {{Severity::warning, "the Neural Engine computes in fp16, not in the type written here",
      "Convert the model with compute_precision=FLOAT16, and check that its values stay below "
      "65504",
      maderix},
     [](const Operation& operation, const Context&) {
       return !is_constant(operation) && operation.kind != "cast" && !operation.outputs.empty() &&
              is_wide_float(operation.outputs[0].type);
     }},
});

/// `all` is every input, or every output; the rule is asked about `all[index]`.
using Ports = std::vector<const Variable*>;

struct PortRule {
  AneRule rule;
  bool (*applies)(const Ports& all, std::size_t index);
};

constexpr auto port_rules = std::to_array<PortRule>({
    {{Severity::warning,
      "fp16 inputs and outputs are reported to be about 37% faster than fp32 on the Neural Engine",
      "Declare it as fp16 and drop the cast", maderix},
     [](const Ports& all, std::size_t index) { return is_wide_float(all[index]->type); }},
    {{Severity::note, "the Neural Engine is reported to work best on the layout [1, C, 1, S]",
      "Put channels second and the sequence last in the model that you convert", maderix},
     [](const Ports& all, std::size_t index) {
       const Type& type = all[index]->type;
       return type.kind == TypeKind::tensor && !type.shape.empty() && type.shape.size() != 4;
     }},
    {{Severity::note,
      "the Neural Engine binds inputs and outputs in alphabetical order, not in the order written",
      "Wattlab follows that order; your own host code must too", orion},
     [](const Ports& all, std::size_t index) {
       return index > 0 && all[index]->name < all[index - 1]->name;
     }},
    {{Severity::note,
      "the Neural Engine needs surfaces of at least 48 KiB, and of one size for all inputs and for "
      "all outputs",
      "Wattlab pads them; your own host code must too", orion},
     [](const Ports& all, std::size_t index) {
       const auto bytes = all[index]->type.stored_bytes();
       return bytes && (*bytes < min_surface_bytes || bytes != all[0]->type.stored_bytes());
     }},
});

}  // namespace

std::vector<AneFinding> find_ane_issues(const Function& function, const Scope& scope,
                                        std::string_view version) {
  std::vector<AneFinding> findings;
  for (const OperationRule& row : operation_rules) {
    for_each_operation(function.body, [&](const Operation& operation) {
      if (row.applies(operation, {scope, version})) findings.push_back({&row.rule, &operation});
    });
  }
  Ports inputs;
  Ports outputs;
  for (const Variable& parameter : function.parameters) inputs.push_back(&parameter);
  for (const Operand& result : function.body.results) {
    if (const Definition* found = scope.find(result.name)) outputs.push_back(found->variable);
  }
  for (const PortRule& row : port_rules) {
    for (const Ports* ports : {&inputs, &outputs}) {
      for (std::size_t index = 0; index < ports->size(); ++index) {
        if (row.applies(*ports, index)) findings.push_back({&row.rule, nullptr, (*ports)[index]});
      }
    }
  }
  return findings;
}

std::string to_string(const AneRule& rule) {
  return fmt::format("{}. {}. (Source: {})", rule.problem, rule.remedy, rule.source);
}

Diagnostics ane_diagnostics(const Program& program, const Function& function) {
  const std::vector<AneFinding> findings =
      find_ane_issues(function, Scope(function), program.version);
  Diagnostics diagnostics;
  for (auto first = findings.begin(); first != findings.end();) {
    const auto end = std::find_if(first, findings.end(),
                                  [&](const AneFinding& each) { return each.rule != first->rule; });
    const Operation* operation = first->operation;
    std::string subject =
        operation != nullptr ? operation->label() : fmt::format("'{}'", first->variable->name);
    if (end - first > 1) subject += fmt::format(" and {} more", end - first - 1);
    diagnostics.push_back(
        {program.at(operation != nullptr ? operation->position : first->variable->position),
         first->rule->severity, fmt::format("ANE: {}: {}", subject, to_string(*first->rule))});
    first = end;
  }
  return diagnostics;
}

WeightSource weight_source(const Function& function, const Scope& scope) {
  bool from_input = false;
  for_each_operation(function.body, [&](const Operation& operation) {
    from_input = from_input || takes_weights_from_input(operation, scope);
  });
  return from_input ? WeightSource::input : WeightSource::blob;
}

}  // namespace wattlab::mil
