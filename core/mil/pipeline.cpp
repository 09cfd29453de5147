#include "core/mil/pipeline.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace wattlab::mil {
namespace {

constexpr std::string_view stages_attribute = "pipeline_stages";
constexpr std::string_view outputs_attribute = "pipeline_outputs";
constexpr std::string_view shapes_attribute = "FlexibleShapeInformation";

Value list_of(std::vector<std::string> names) {
  return {.type = {.element = DataType::string, .shape = {std::ssize(names)}},
          .strings = std::move(names)};
}

class Joiner {
 public:
  Joiner(Program& program, const std::vector<const Function*>& stages,
         const std::vector<std::string>& outputs)
      : program_(program), outputs_(outputs) {
    whole_.position = stages.front()->position;
    whole_.opset = std::ranges::max(stages, {}, &Function::ios_version)->opset;
    // The names of the whole's inputs and outputs must not go to anything inside it.
    std::set<std::string_view> given;
    for (const Function* stage : stages) {
      for (const Variable& parameter : stage->parameters) {
        if (!given.contains(parameter.name)) taken_.insert(parameter.name);
      }
      for (const Operand& result : stage->body.results) {
        given.insert(result.name);
        if (std::ranges::count(outputs, result.name) > 0) owners_[result.name] = stage;
      }
    }
    for (const Function* stage : stages) add(*stage);
  }

  Result<Function> finish() && {
    for (const std::string& name : outputs_) {
      if (!features_.contains(name)) return fail("no stage gives the pipeline's output '{}'", name);
      whole_.body.results.push_back({features_[name].name, {}, features_[name].position});
    }
    if (!shapes_.items.empty()) {
      whole_.attributes.push_back({std::string(shapes_attribute), std::move(shapes_)});
    }
    return std::move(whole_);
  }

 private:
  void add(const Function& stage) {
    stage_ = &stage;
    locals_.clear();
    for (const Variable& parameter : stage.parameters) locals_[parameter.name] = pass(parameter);
    Block body = stage.body;
    rename(body, true);
    std::ranges::move(body.operations, std::back_inserter(whole_.body.operations));
    for (const Operand& result : stage.body.results) features_[result.name] = locals_[result.name];
    if (const Value* shapes = find_attribute(stage.attributes, shapes_attribute)) {
      shapes_.items.insert(shapes_.items.end(), shapes->items.begin(), shapes->items.end());
    }
  }

  /// Core ML converts the elements of what it passes from stage to stage.
  Variable pass(const Variable& parameter) {
    const auto [entry, is_input] = features_.try_emplace(parameter.name, parameter);
    const Variable& given = entry->second;
    if (is_input) {
      whole_.parameters.push_back(parameter);
      InputDescriptions& described = program_.input_descriptions;
      const auto own = described.find({stage_->name, parameter.name});
      if (own != described.end()) described.try_emplace({whole_.name, parameter.name}, own->second);
    }
    if (given.type.element == parameter.type.element) return given;
    Variable converted{new_name(parameter.name), given.type, parameter.position};
    converted.type.element = parameter.type.element;
    const auto type =
        std::make_shared<Value>(Value{.type = {.element = DataType::string},
                                      .strings = {std::string(to_string(converted.type.element))}});
    whole_.body.operations.push_back(
        {.kind = "cast",
         .outputs = {converted},
         .inputs = {{"dtype", {{.literal = type}}}, {"x", {{given.name}}}},
         .position = parameter.position});
    return converted;
  }

  void rename(Block& block, bool is_outermost) {
    for (Variable& parameter : block.parameters) define(parameter, false);
    for (Operation& operation : block.operations) {
      for (Input& input : operation.inputs) {
        for (Operand& operand : input.operands) {
          if (!operand.literal) operand.name = locals_[operand.name].name;
        }
      }
      for (Block& inner : operation.blocks) rename(inner, false);
      for (Variable& output : operation.outputs) define(output, is_outermost);
      if (operation.opset.empty() && stage_->opset != whole_.opset) operation.opset = stage_->opset;
      // The stages' converters have each used the same ones.
      std::erase_if(operation.attributes,
                    [](const Attribute& each) { return each.name == "name"; });
    }
    for (Operand& result : block.results) result.name = locals_[result.name].name;
  }

  void define(Variable& variable, bool is_outermost) {
    const std::string own = variable.name;
    const auto owner = owners_.find(own);
    const bool may_keep = owner == owners_.end() || (owner->second == stage_ && is_outermost);
    if (!may_keep || !taken_.insert(own).second) variable.name = new_name(own);
    locals_[own] = variable;
  }

  std::string new_name(const std::string& own) {
    std::string name = fmt::format("{}_{}", stage_->name, own);
    while (owners_.contains(name) || !taken_.insert(name).second) name += '_';
    return name;
  }

  Program& program_;
  const std::vector<std::string>& outputs_;
  Function whole_{.name = std::string(whole_pipeline)};
  Value shapes_{.type = {.kind = TypeKind::tuple}};
  const Function* stage_ = nullptr;
  std::unordered_set<std::string> taken_;
  /// The last stage that gives each output.
  std::map<std::string, const Function*> owners_;
  /// What stands for each name that is passed between stages, and for each of the current stage's.
  std::map<std::string, Variable> features_;
  std::unordered_map<std::string, Variable> locals_;
};

}  // namespace

Attributes pipeline_attributes(const std::vector<Function>& stages,
                               std::vector<std::string> outputs) {
  const bool finds_outputs = outputs.empty();
  std::vector<std::string> names;
  for (const Function& stage : stages) {
    names.push_back(stage.name);
    if (!finds_outputs) continue;
    for (const Variable& parameter : stage.parameters) std::erase(outputs, parameter.name);
    for (const Operand& result : stage.body.results) {
      std::erase(outputs, result.name);
      outputs.push_back(result.name);
    }
  }
  return {{std::string(stages_attribute), list_of(std::move(names))},
          {std::string(outputs_attribute), list_of(std::move(outputs))}};
}

Status join_pipeline(Program& program) {
  const Value* names = find_attribute(program.attributes, stages_attribute);
  if (names == nullptr) return {};
  const Value* outputs = find_attribute(program.attributes, outputs_attribute);
  const Location location = program.at({1, 1});
  if (names->strings.empty() || outputs == nullptr) {
    return fail(location, "a pipeline lists names in both {} and {}", stages_attribute,
                outputs_attribute);
  }
  if (const Function* rival = program.function(whole_pipeline)) {
    return fail(program.at(rival->position), "in a pipeline, '{}' is the name of the whole",
                whole_pipeline);
  }
  std::map<std::string_view, const Function*> unused;
  for (const Function& function : program.functions) unused[function.name] = &function;
  std::vector<const Function*> stages;
  for (const std::string& name : names->strings) {
    const auto entry = unused.extract(name);
    if (entry.empty()) {
      return fail(location, "the stage '{}' is no function here, or is listed twice", name);
    }
    stages.push_back(entry.mapped());
  }
  Function whole = TRY(at(location, Joiner(program, stages, outputs->strings).finish()));
  program.stages = names->strings;
  program.default_function = whole.name;
  program.functions.insert(program.functions.begin(), std::move(whole));
  return {};
}

}  // namespace wattlab::mil
