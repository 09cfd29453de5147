#include "core/backend/ane/plan.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/mil/analysis/shapes.h"
#include "core/mil/ane/build_info.h"
#include "core/mil/ane/rules.h"
#include "core/mil/ane/spelling.h"
#include "core/mil/read.h"
#include "core/mil/weights.h"

namespace wattlab::ane {
namespace {

const std::string* operand_name(const mil::Operation& operation, std::string_view input) {
  const mil::Input* found = operation.input(input);
  return found != nullptr && found->operands.size() == 1 ? &found->operands[0].name : nullptr;
}

void make_identity(mil::Operation& operation, mil::Operand source) {
  operation.kind = "identity";
  operation.inputs = {{"x", {std::move(source)}}};
}

/// The in-memory interface has no known way to bind a state, so reads and writes become copies.
/// Gives the last value written to each state.
std::map<std::string, std::string> remove_states(mil::Function& function) {
  std::map<std::string, mil::Type> types;
  for (mil::Variable& parameter : function.parameters) {
    if (parameter.type.kind != mil::TypeKind::state) continue;
    parameter.type.kind = mil::TypeKind::tensor;
    types[parameter.name] = parameter.type;
  }
  std::map<std::string, std::string> latest;
  for (mil::Operation& operation : function.body.operations) {
    const std::string* named =
        operand_name(operation, operation.input("state") ? "state" : "input");
    if (named == nullptr || !types.contains(*named)) continue;
    const std::string state = *named;
    const mil::Input* written = operation.input(operation.input("data") ? "data" : "value");
    if (operation.kind == "read_state") {
      make_identity(operation, {.name = latest.contains(state) ? latest[state] : state});
    } else if (written != nullptr && written->operands.size() == 1) {
      make_identity(operation, written->operands[0]);
      if (operation.outputs.empty()) {
        operation.outputs = {{fmt::format("{}_written_{}_{}", state, operation.position.line,
                                          operation.position.column),
                              types[state]}};
      }
      latest[state] = operation.outputs[0].name;
    }
  }
  return latest;
}

Result<Port> port_for(const mil::Program& program, const mil::Variable& variable) {
  const Location location = program.at(variable.position);
  const auto type = element_type(variable.type.element);
  if (!variable.type.has_static_shape()) {
    return fail(location,
                "'{}' is {}, but the Neural Engine needs every size of an input or output",
                variable.name, to_string(variable.type));
  }
  const std::size_t bytes = type ? TRY(at(location, byte_size(*type, variable.type.shape))) : 0;
  if (!type || bytes != variable.type.stored_bytes() || !variable.type.layout.empty()) {
    return fail(location, "'{}' is {}, which Wattlab cannot put in a surface", variable.name,
                to_string(variable.type));
  }
  return Port{variable.name, *type, variable.type.shape};
}

Status list_ports(const mil::Program& program, const mil::Function& function, Plan& plan) {
  const mil::Scope scope(function);
  for (const mil::Variable& parameter : function.parameters) {
    plan.inputs.push_back(TRY(port_for(program, parameter)));
  }
  for (const mil::Operand& result : function.body.results) {
    const mil::Definition* definition = scope.find(result.name);
    if (definition == nullptr) return fail("the model has no value named '{}'", result.name);
    plan.outputs.push_back(TRY(port_for(program, *definition->variable)));
  }
  return {};
}

Status list_weights(const mil::Program& program, const mil::Function& function, Plan& plan) {
  Status status;
  mil::for_each_operation(function.body, [&](const mil::Operation& operation) {
    mil::for_each_literal(operation, [&](const mil::Value& value) {
      if (!value.blob || !status) return;
      if (const auto bytes = mil::blob_bytes(program, value); !bytes) {
        status = fail(program.at(operation.position), "{}: {}", operation.label(),
                      bytes.error().message());
        return;
      }
      plan.weights.try_emplace(value.blob->path, *program.weight_files.at(value.blob->path));
    });
  });
  return status;
}

void return_also(mil::Function& function, const std::string& name) {
  auto& results = function.body.results;
  if (std::ranges::find(results, name, &mil::Operand::name) == results.end()) {
    results.push_back({.name = name});
  }
}

/// A text begins with the version that its author chose, and a package with the chip's. The opset
/// stays, since it decides what the ops mean.
std::vector<std::string> versions_for(const mil::Program& program, const mil::Function& function,
                                      const std::optional<mil::Chip>& chip) {
  const mil::Dialect own = dialect_for(chip, weight_source(function, mil::Scope(function)));
  std::vector versions{to_lower(program.source.path).ends_with(".mil") ? program.version
                                                                       : std::string(own.version)};
  for (const std::string_view fallback : fallback_versions(chip)) {
    if (fallback != versions.front()) versions.emplace_back(fallback);
  }
  return versions;
}

mil::Attributes known_build_info() {
  const std::string text =
      fmt::format("program(1.3) {} {{ func main() {{}} -> (); }}", mil::ane_build_info);
  return mil::parse_program({.text = text}).value().attributes;
}

}  // namespace

Result<Plan> make_plan(const mil::Program& program, const CompileRequest& request,
                       const std::optional<mil::Chip>& chip) {
  const mil::Function* entry = program.function(request.entry.name);
  if (entry == nullptr) return fail("the model has no function '{}'", request.entry.name);
  mil::Program sent{
      .attributes = known_build_info(),
      .functions = {mil::with_fixed_shapes(program, *entry, request.arguments).value_or(*entry)}};
  mil::Function& function = sent.functions[0];
  function.name = "main";
  function.attributes.clear();

  Plan plan{.versions = versions_for(program, *entry, chip),
            .next_states = remove_states(function)};
  for (const mil::Operand& result : function.body.results) plan.results.push_back(result.name);
  plan.results.insert(plan.results.end(), request.options.watched.begin(),
                      request.options.watched.end());
  function.body.results.clear();
  for (const std::string& name : plan.results) return_also(function, name);
  for (const auto& [state, next] : plan.next_states) return_also(function, next);

  TRY(list_ports(program, function, plan));
  TRY(list_weights(program, function, plan));
  mil::spell_for_engine(function);
  plan.program = std::move(sent);
  return plan;
}

}  // namespace wattlab::ane
