#include "core/mil/ops/lowering.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/mil/ops/check.h"
#include "core/mil/ops/table.h"
#include "core/mil/scope.h"
#include "core/mil/weights.h"

namespace wattlab::mil {

using ir::Array;
using ir::Arrays;
using ir::beyond_cpu;
using ir::refuse;

namespace {

/// Thrown where a value is needed that is not known, through no fault of the op at hand.
struct Undetermined {};

constexpr std::size_t max_errors = 50;
/// What a check spends on one piece of shape arithmetic.
constexpr double check_steps = 20'000;

/// Refuses a type that no op takes.
ElementType computable(const Type& type, std::string_view name) {
  if (type.kind == TypeKind::tensor && type.element == DataType::string) {
    refuse("{} is a string where numbers are needed", name);
  }
  const std::optional<ElementType> element = element_type(type.element);
  const bool tensor = type.kind == TypeKind::tensor || type.kind == TypeKind::state;
  if (!tensor || !element || *element == ElementType::f64 || *element == ElementType::bf16) {
    beyond_cpu("{} is {}, which cpu cannot compute with", name, to_string(type));
  }
  return *element;
}

bool fits(const Type& declared, const Shape& shape) {
  return !declared.ranked || std::ranges::equal(declared.shape, shape, [](auto stated, auto real) {
    return stated == dynamic_size || stated == real;
  });
}

Array as_declared(const Variable& output, const Array& x) {
  const Type& declared = output.type;
  if (declared.kind == TypeKind::tensor && element_type(declared.element) == x.type()) {
    if (fits(declared, x.shape())) return x;
    // Converters do not keep a scalar and a vector of one element apart.
    if (x.size() == 1 && x.rank() + declared.shape.size() == 1 && declared.element_count() == 1) {
      return ir::reshape(x, declared.shape);
    }
  }
  refuse("{} is declared as {}, but the op gives tensor<{}, {}>", output.name, to_string(declared),
         mil_name(x.type()), format_shape(x.shape()));
}

void check_constant(const Operation& operation) {
  const Value* value = operation.attribute("val");
  if (value == nullptr) refuse("val is missing");
  if (operation.outputs.size() != 1) refuse("it must have one output");
  const Type& declared = operation.outputs[0].type;
  const Type& actual = value->type;
  if (declared.kind != TypeKind::tensor || actual.kind != TypeKind::tensor) return;
  const bool single = declared.element_count() == 1 && actual.element_count() == 1;
  if (declared.element != actual.element || !(single || fits(declared, actual.shape))) {
    refuse("it is declared as {}, but its val is {}", to_string(declared), to_string(actual));
  }
}

}  // namespace

Lowering::Lowering(const Program& program, const Function& function)
    : program_(program), function_(function), opset_(function.ios_version()) {}

void Lowering::round_on_request(std::size_t number) {
  const Array flag = graph().input(number, ElementType::boolean, {});
  lowered_.inputs[number] = flag.node();
  lowered_.known[flag.node()] = Tensor::scalar(ElementType::boolean, std::int64_t{1});
  graph().round_only_if(flag);
}

Diagnostics Lowering::check(std::span<const Argument> arguments, bool use_defaults) {
  std::size_t number = 0;
  for (const Variable& parameter : function_.parameters) {
    const auto argument = std::ranges::find(arguments, parameter.name, &Argument::name);
    const auto shape = parameter.type.has_static_shape() ? parameter.type.shape
                       : argument != arguments.end()     ? argument->data.shape()
                       : use_defaults                    ? function_.default_shape(parameter.name)
                                                         : std::nullopt;
    try {
      if (shape) bind_parameter(parameter, number++, *shape);
    } catch (const ir::Refusal& refusal) {
      errors_.push_back({program_.at(parameter.position), Severity::warning, refusal.message});
    }
  }
  run_operations(function_.body);
  return std::move(errors_);
}

std::map<std::string, Shape, std::less<>> Lowering::shapes() const {
  std::map<std::string, Shape, std::less<>> found;
  for (const auto& [name, binding] : scopes_[0]) {
    if (binding.array) found.emplace(name, binding.array->shape());
    if (binding.state) found.emplace(name, lowered_.states.at(*binding.state).shape());
    if (binding.constant) found.emplace(name, binding.constant->attribute("val")->type.shape);
  }
  return found;
}

Result<Lowered> Lowering::lower(std::span<const Argument> arguments,
                                std::span<const std::string> watched, Evaluator evaluator) && {
  if (Diagnostics missing = missing_operations(program_, function_, Severity::error);
      !missing.empty()) {
    return failed(std::move(missing));
  }
  evaluator_ = std::move(evaluator);
  bind_arguments(arguments);
  if (errors_.empty()) run_operations(function_.body);
  if (errors_.empty()) {
    for (const Operand& result : function_.body.results) {
      add_result(result.name, result.position, "the result");
    }
    for (const std::string& name : watched) add_result(name, function_.position, "cannot watch");
  }
  if (!errors_.empty()) return failed(std::move(errors_));
  return std::move(lowered_);
}

void Lowering::bind_parameter(const Variable& parameter, std::size_t number, const Shape& shape) {
  graph().set_origin(parameter.name);
  const Array input = graph().input(number, computable(parameter.type, parameter.name), shape);
  lowered_.inputs[number] = input.node();
  if (parameter.type.kind == TypeKind::state) {
    lowered_.states.emplace(number, input);
    scopes_[0][parameter.name] = {.state = number};
  } else {
    scopes_[0][parameter.name] = {input};
  }
}

void Lowering::bind_arguments(std::span<const Argument> arguments) {
  for (const Variable& parameter : function_.parameters) {
    try {
      const auto argument = std::ranges::find(arguments, parameter.name, &Argument::name);
      if (argument == arguments.end()) refuse("no argument has that name");
      const Tensor& data = argument->data;
      if (data.type() != computable(parameter.type, "it") || !fits(parameter.type, data.shape())) {
        refuse("it is {}, but the argument is {}", to_string(parameter.type),
               format_type(data.type(), data.shape()));
      }
      const std::size_t number = argument - arguments.begin();
      bind_parameter(parameter, number, data.shape());
      lowered_.known[lowered_.inputs[number]] = data;
    } catch (const ir::Refusal& refusal) {
      report(refusal, parameter.position, fmt::format("input '{}'", parameter.name));
    }
  }
}

void Lowering::add_result(const std::string& name, Position position, std::string_view role) {
  try {
    if (!scopes_[0].contains(name)) refuse("no value outside a block has that name");
    const Binding& binding = find(name);
    lowered_.results.push_back(
        {name, binding.state ? lowered_.states.at(*binding.state) : array(Operand{name})});
  } catch (const ir::Refusal& refusal) {
    report(refusal, position, fmt::format("{} '{}'", role, name));
  }
}

void Lowering::report(const ir::Refusal& refusal, Position position, std::string_view subject) {
  const Severity severity = refusal.is_invalid || evaluator_ ? Severity::error : Severity::warning;
  if (!refusal.location.file.empty()) {
    errors_.push_back({refusal.location, severity, refusal.message});
  } else {
    errors_.push_back(
        {program_.at(position), severity, fmt::format("{}: {}", subject, refusal.message)});
  }
}

void Lowering::run_operations(const Block& block) {
  for (const Operation& operation : block.operations) {
    if (errors_.size() >= max_errors) return;
    try {
      run(operation);
    } catch (const ir::Refusal& refusal) {
      report(refusal, operation.position, operation.label());
      bind_declared(operation);
    } catch (const Undetermined&) {
      bind_declared(operation);
    }
  }
}

void Lowering::run(const Operation& operation) {
  if (operation.kind == "const") {
    check_constant(operation);
    scopes_.back()[operation.outputs[0].name] = {.constant = &operation};
    return;
  }
  const OpRow* row = find_op(operation.kind);
  if (row == nullptr) throw Undetermined();
  check_parameters(*row, operation);
  current_ = &operation;
  graph().set_origin(operation.label());
  const std::size_t first_node = graph().size();
  Arrays produced = row->define(Op(*this, operation)).arrays;
  for (Array& output : produced) {
    // What an op only passes on has been rounded by the op that made it.
    if (ir::storage_of(output.node())->id >= first_node) output = graph().rounded(output);
  }
  if (scopes_.size() == 1 && !is_constant(operation)) {
    lowered_.ops.push_back({&operation, first_node, produced});
  }
  if (produced.size() != operation.outputs.size()) {
    refuse("it gives {}, not {}", counted(produced.size(), "output"), operation.outputs.size());
  }
  // Tensors stand in for the label and the dictionary of a classifier.
  const bool stand_ins = operation.kind == "classify";
  for (std::size_t i = 0; i < produced.size(); ++i) {
    const Variable& output = operation.outputs[i];
    scopes_.back()[output.name] = {stand_ins ? produced[i] : as_declared(output, produced[i])};
  }
}

/// Lets the ops that follow be checked against what this one claims to give.
void Lowering::bind_declared(const Operation& operation) {
  for (const Variable& output : operation.outputs) {
    Binding& binding = scopes_.back()[output.name] = {};
    if (!output.type.has_static_shape()) continue;
    try {
      binding.array = graph().input(SIZE_MAX, computable(output.type, ""), output.type.shape);
    } catch (const ir::Refusal&) {
      binding.array.reset();
    }
  }
}

Arrays Lowering::run_branch(const Block& block, const ir::Scalar& taken) {
  return run_block(block, {}, {}, {reach_.taken & taken, reach_.is_in_loop});
}

Arrays Lowering::run_loop_block(const Block& block, std::span<const Variable> parameters,
                                const Arrays& values, const ir::Scalar& taken) {
  return run_block(block, parameters, values, {reach_.taken & taken, true});
}

Arrays Lowering::run_block(const Block& block, std::span<const Variable> parameters,
                           const Arrays& values, const Reach& reach) {
  if (parameters.size() != values.size()) {
    refuse("a block takes {} values, but is given {}", parameters.size(), values.size());
  }
  const Operation* holder = current_;
  const Reach outer = std::exchange(reach_, reach);
  const auto leave = [&] {
    scopes_.pop_back();
    reach_ = outer;
    current_ = holder;
    graph().set_origin(holder->label());
  };
  scopes_.emplace_back();
  Arrays results;
  try {
    for (std::size_t i = 0; i < values.size(); ++i) {
      scopes_.back()[parameters[i].name] = {as_declared(parameters[i], values[i])};
    }
    run_operations(block);
    for (const Operand& result : block.results) results.push_back(array(result));
  } catch (...) {
    leave();
    throw;
  }
  leave();
  return results;
}

const Lowering::Binding& Lowering::find(std::string_view name) const {
  for (std::size_t depth = scopes_.size(); depth-- > 0;) {
    const auto found = scopes_[depth].find(name);
    if (found == scopes_[depth].end()) continue;
    const Binding& binding = found->second;
    if (binding.array || binding.constant || binding.state) return binding;
    throw Undetermined();
  }
  if (!evaluator_ || !errors_.empty()) throw Undetermined();
  refuse("{} is not defined here", name);
}

const Value* Lowering::literal(const Operand& operand) const {
  if (operand.literal) return operand.literal.get();
  const Operation* constant = find(operand.name).constant;
  return constant != nullptr ? constant->attribute("val") : nullptr;
}

Array Lowering::array(const Operand& operand) {
  if (operand.literal) return array(*operand.literal, *current_);
  const Binding& binding = find(operand.name);
  if (binding.state) refuse("{} is a state; use read_state", operand.name);
  if (binding.array) return *binding.array;
  return array(*binding.constant->attribute("val"), *binding.constant);
}

Array Lowering::array(const Value& value, const Operation& holder) {
  if (const auto made = constants_.find(&value); made != constants_.end()) return made->second;
  const ElementType type = computable(value.type, &holder == current_ ? "an input" : holder.name());
  const auto read = [&program = program_, &value, &holder]() -> Result<Tensor> {
    Result<Tensor> data = constant_data(program, value);
    if (data) return data;
    return fail(program.at(holder.position), "{}: {}", holder.label(), data.error().message());
  };
  const Result<Tensor> small = value.type.element_count() == 1 ? read() : fail("");
  const Array made =
      small ? graph().constant(*small) : graph().constant(type, value.type.shape, read);
  constants_.emplace(&value, made);
  return made;
}

std::size_t Lowering::state_number(const Operand& operand) const {
  if (operand.literal || !find(operand.name).state) refuse("input must name a state");
  return *find(operand.name).state;
}

Tensor Lowering::contents(const Array& x, std::string_view name) {
  const ir::Node* node = x.node();
  if (node->loops != 0) beyond_cpu("{} changes inside a loop; cpu needs it to stay the same", name);
  if (!evaluator_ || !errors_.empty()) {
    try {
      if (!ir::interpret({&node, 1}, lowered_.known, check_steps)) throw Undetermined();
    } catch (const ir::Refusal&) {
      // Damaged weights have a check of their own.
      throw Undetermined();
    }
    return lowered_.known.at(node);
  }
  const auto constant = [](const ir::Node& source) { return !source.depends_on_input; };
  for (const ir::Node* source : ir::schedule({&node, 1}, 0, constant)) {
    const auto* input = std::get_if<ir::Input>(&source->form);
    if (input == nullptr) continue;
    if (lowered_.states.contains(input->number)) {
      beyond_cpu("{} follows from a state; cpu needs it to be the same in every run", name);
    }
    lowered_.decisive.insert(input->number);
  }
  evaluator_({&node, 1}, lowered_.known);
  return lowered_.known.at(node);
}

void Lowering::require(const Array& holds, const Operation& operation, std::string_view message) {
  if (reach_.is_in_loop || holds.node()->loops != 0) return;
  const ir::Scalar is_met = ir::select(is_reached(), holds({}), 1);
  lowered_.guards.push_back({ir::filled(graph(), holds.type(), {}, is_met),
                             {program_.at(operation.position), Severity::error,
                              fmt::format("{}: {}", operation.label(), message)}});
}

}  // namespace wattlab::mil
