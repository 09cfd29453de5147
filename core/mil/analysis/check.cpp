#include "core/mil/analysis/check.h"

#include <set>

#include "core/mil/analysis/positions.h"
#include "core/mil/classes.h"
#include "core/mil/ops/check.h"
#include "core/mil/scope.h"
#include "core/mil/weights.h"

namespace wattlab::mil {
namespace {

/// A damaged file would otherwise be named once for each of its thousands of blobs.
constexpr int most_errors_per_file = 3;

class WeightChecker {
 public:
  WeightChecker(const Program& program, Severity missing, Diagnostics& diagnostics)
      : program_(program), missing_(missing), diagnostics_(diagnostics) {}

  void check(const Operation& operation, const Value& value) {
    for (const Value& item : value.items) check(operation, item);
    if (!value.blob) return;
    int& errors = errors_[value.blob->path];
    if (errors >= most_errors_per_file) return;
    const auto bytes = blob_bytes(program_, value);
    if (bytes) return;
    const auto file = program_.weight_files.find(value.blob->path);
    const bool opened = file == program_.weight_files.end() || file->second.has_value();
    const bool missing = !opened && file->second.error().kind == FailureKind::unavailable;
    errors += opened ? 1 : most_errors_per_file;
    diagnostics_.push_back({program_.at(operation.position), missing ? missing_ : Severity::error,
                            fmt::format("{}: {}", operation.label(), bytes.error().message())});
  }

 private:
  const Program& program_;
  Severity missing_;
  Diagnostics& diagnostics_;
  std::map<std::string_view, int> errors_;
};

/// Real models have default shapes that they cannot run with, such as one sample of audio. What is
/// wrong only with those is no fault of the model.
Diagnostics check_any_shape(const Program& program, const Function& function) {
  Diagnostics found = check_operations(program, function);
  if (!has_errors(found) || function.attributes.empty()) return found;
  Function without_defaults = function;
  without_defaults.attributes.clear();
  std::set<Position> always_wrong;
  for (const Diagnostic& diagnostic : check_operations(program, without_defaults)) {
    always_wrong.insert(diagnostic.location.position);
  }
  for (Diagnostic& diagnostic : found) {
    if (always_wrong.contains(diagnostic.location.position)) continue;
    diagnostic.severity = Severity::warning;
    diagnostic.message += " (with the model's default shapes)";
  }
  return found;
}

Parameter parameter_of(const Program& program, const Variable& variable) {
  const Type& type = variable.type;
  Parameter parameter{.name = variable.name,
                      .passing = type.kind == TypeKind::state ? Passing::buffer : Passing::tensor,
                      .location = program.at(variable.position)};
  if (type.kind != TypeKind::tensor && type.kind != TypeKind::state) return parameter;
  parameter.type = element_type(type.element);
  if (type.ranked) parameter.shape = type.shape;
  return parameter;
}

/// Tensors stand in for what `classify` gives: for a text its position, and for the dictionary of
/// probabilities a vector.
void describe_class(const Operation& classify, const Variable& output, const Scope& scope,
                    Parameter& result) {
  result.type.reset();
  result.shape.reset();
  const Value* classes = scope.literal_of(classify, "classes");
  if (classes == nullptr || &output != &classify.outputs.front()) return;
  result.labels = classes_in(*classes).names;
  result.type = result.labels.empty() ? ElementType::i64 : ElementType::i32;
  result.shape.emplace();
}

}  // namespace

Diagnostics check_program(const Program& program, Severity missing_weights) {
  Diagnostics diagnostics;
  WeightChecker weights(program, missing_weights, diagnostics);
  // The first function of a pipeline has the ops of all the others.
  const auto functions =
      std::span(program.functions).first(program.stages.empty() ? program.functions.size() : 1);
  for (const Function& function : functions) {
    for_each_operation(function.body, [&](const Operation& operation) {
      for_each_literal(operation, [&](const Value& value) { weights.check(operation, value); });
    });
  }
  std::set<Position> reported;
  for (const Diagnostic& diagnostic : diagnostics) reported.insert(diagnostic.location.position);
  for (const Function& function : functions) {
    for (Diagnostic& diagnostic : check_any_shape(program, function)) {
      if (!reported.contains(diagnostic.location.position)) {
        diagnostics.push_back(std::move(diagnostic));
      }
    }
  }
  return diagnostics;
}

const Function& default_function(const Program& program) {
  if (const Function* named = program.function(program.default_function)) return *named;
  const Function* main = program.function("main");
  return main != nullptr ? *main : program.functions.front();
}

Signature signature_of(const Program& program, const Function& function) {
  Signature signature{
      .name = function.name, .matched_by_name = true, .location = program.at(function.position)};
  const Scope scope(function);
  const auto positions = starting_positions(program, function, scope);
  for (const Variable& variable : function.parameters) {
    Parameter& parameter = signature.parameters.emplace_back(parameter_of(program, variable));
    const auto described = program.input_descriptions.find({function.name, variable.name});
    if (described != program.input_descriptions.end()) {
      parameter.default_value = described->second.default_value;
      parameter.image = described->second.image;
    }
    if (positions.contains(variable.name) && !parameter.default_value) {
      parameter.is_index = true;
      parameter.default_value = positions.at(variable.name);
    }
    if (!variable.type.has_static_shape()) {
      parameter.default_shape = function.default_shape(variable.name);
    }
  }
  for (const Operand& result : function.body.results) {
    const Definition& definition = *scope.find(result.name);
    Parameter& added = signature.results.emplace_back(parameter_of(program, *definition.variable));
    added.passing = Passing::tensor;
    if (definition.operation != nullptr && definition.operation->kind == "classify") {
      describe_class(*definition.operation, *definition.variable, scope, added);
    }
  }
  return signature;
}

}  // namespace wattlab::mil
