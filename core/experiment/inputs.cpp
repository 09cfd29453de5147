#include "core/experiment/inputs.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/experiment/content.h"
#include "core/experiment/names.h"
#include "core/kernel/loaded_module.h"
#include "core/kernel/tensor_map.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t pointer_bytes = 8;
constexpr std::size_t map_bytes = sizeof(TensorMapBytes);

std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

bool is_struct(const ValueSpec& spec) { return spec.content->kind == ContentKind::fields; }

bool is_map(const ValueSpec& spec) { return spec.content->kind == ContentKind::tensor_map; }

bool is_by_value(const ValueSpec& spec) {
  const ContentKind kind = spec.content->kind;
  return is_struct(spec) || kind == ContentKind::bytes ||
         (kind == ContentKind::scalar && !spec.shape);
}

bool expects_anything(const ValueSpec& spec) {
  return spec.expect || std::ranges::any_of(spec.fields, expects_anything);
}

template <typename Named>
std::string list_names(const std::vector<Named>& items) {
  return items.empty() ? "none" : fmt::to_string(fmt::join(names_of(items), ", "));
}

/// A struct as C lays it out.
struct Layout {
  std::vector<std::byte> bytes;
  std::vector<EmbeddedPointer> pointers;
  std::size_t alignment = 1;

  void append(const Layout& field) {
    bytes.resize(round_up(bytes.size(), field.alignment));
    for (const auto& [offset, argument] : field.pointers)
      pointers.push_back({bytes.size() + offset, argument});
    bytes.insert(bytes.end(), field.bytes.begin(), field.bytes.end());
    alignment = std::max(alignment, field.alignment);
  }
};

class Maker {
 public:
  Maker(const Experiment& experiment, const Description& description, const StreamPacker& pack)
      : experiment_(experiment), description_(description), pack_(pack) {}

  Result<Inputs> make() {
    if (!launches_a_grid(experiment_.language)) TRY(refuse_what_needs_a_module());
    const std::vector<LaunchSpec> launches = TRY(launches_of(experiment_));
    CompileRequest& request = made_.request;
    request.entry = TRY(choose_entry(experiment_, launches.front(), description_));
    made_.results = TRY(match_results(experiment_, request.entry));
    for (const LaunchSpec& launch : launches) {
      const Signature entry = TRY(choose_entry(experiment_, launch, description_));
      GridLaunch grid{entry.name, TRY(evaluate_launch_shape(launch, experiment_.params))};
      const std::vector<ValueSpec> specs = TRY(specs_for(launch, entry));
      for (std::size_t i = 0; i < specs.size(); ++i) {
        grid.arguments.push_back(TRY(pass(specs[i], entry.parameters[i])));
      }
      request.launches.push_back(std::move(grid));
    }
    for (const ValueSpec& spec : experiment_.globals) TRY(at(spec.location, set_variable(spec)));
    for (std::size_t i = 0; i < made_.specs.size(); ++i) {
      if (is_map(made_.specs[i])) TRY(describe_map(i));
    }
    for (const ValueSpec& spec : experiment_.arguments) {
      if (expects_anything(spec) && !spec.name.empty() && !shared_.contains(spec.name)) {
        return fail(spec.location, "{} has an expectation, but no launch takes it", spec.name);
      }
    }
    return std::move(made_);
  }

 private:
  Status refuse_what_needs_a_module() const {
    const auto refuse = [&](const Location& place, std::string_view what) {
      return fail(place, "{} is for PTX, Lua and CUDA C++, and not for {}", what,
                  to_string(experiment_.language));
    };
    if (!experiment_.launches.empty())
      return refuse(experiment_.launches.front().location, "[[launch]]");
    if (!experiment_.globals.empty())
      return refuse(experiment_.globals.front().location, "[[global]]");
    const auto found = std::ranges::find_if(experiment_.arguments, is_struct);
    if (found != experiment_.arguments.end()) return refuse(found->location, "fields");
    const auto map = std::ranges::find_if(experiment_.arguments, is_map);
    if (map != experiment_.arguments.end()) return refuse(map->location, "tensor_map");
    return {};
  }

  const ValueSpec* find_argument(std::string_view name) const {
    const auto found = std::ranges::find(experiment_.arguments, name, &ValueSpec::name);
    return name.empty() || found == experiment_.arguments.end() ? nullptr : &*found;
  }

  /// A launch that lists no arguments takes those with its parameters' names, if it has to choose.
  std::optional<Expressions> names_for(const LaunchSpec& launch, const Signature& entry) const {
    if (launch.arguments) return launch.arguments;
    const bool chooses = !experiment_.launches.empty() || !experiment_.variant.empty();
    Expressions names;
    for (const Parameter& parameter : entry.parameters) {
      if (find_argument(parameter.name) == nullptr) return std::nullopt;
      names.push_back({parameter.name, launch.location});
    }
    return chooses && !entry.matched_by_name ? std::optional(names) : std::nullopt;
  }

  Result<std::vector<ValueSpec>> specs_for(const LaunchSpec& launch, const Signature& entry) const {
    const std::optional<Expressions> names = names_for(launch, entry);
    if (!names && !experiment_.launches.empty() &&
        experiment_.arguments.size() != entry.parameters.size()) {
      return fail(launch.location,
                  "this launch needs args = […], with a name for each parameter of {}",
                  to_string(entry));
    }
    if (!names) return match_arguments(experiment_, entry);
    if (names->size() != entry.parameters.size()) {
      return fail(launch.location, "the launch gives {}, but {} takes {}",
                  counted(names->size(), "argument"), to_string(entry), entry.parameters.size());
    }
    std::vector<ValueSpec> specs;
    for (const Expression& name : *names) {
      const Parameter& parameter = entry.parameters[specs.size()];
      if (const ValueSpec* spec = find_argument(name.text)) {
        specs.push_back(*spec);
      } else if (parameter.passing != Passing::buffer && parameter.passing != Passing::bytes &&
                 evaluate(name, experiment_.params, Division::exact)) {
        specs.push_back({.name = name.text,
                         .content = Content{ContentKind::scalar, {name}},
                         .location = name.location});
      } else {
        return fail(name.location, "there is no [[arg]] named '{}'; there are {}", name.text,
                    list_names(experiment_.arguments));
      }
    }
    return specs;
  }

  std::size_t add(Argument argument, const ValueSpec& spec, const Parameter& parameter) {
    made_.request.arguments.push_back(std::move(argument));
    made_.specs.push_back(spec);
    made_.parameters.push_back(parameter);
    return made_.specs.size() - 1;
  }

  Status check_passing(const ValueSpec& spec, const Tensor& data,
                       const Parameter& parameter) const {
    const Result<Passing> passing = passing_for(spec, data, parameter);
    if (passing) return {};
    return fail(spec.location, "argument {}: {}", spec.name, passing.error().message());
  }

  /// Launches share a buffer. A number takes the type of each parameter that it goes to.
  Result<std::size_t> pass(const ValueSpec& spec, const Parameter& parameter) {
    if (is_map(spec)) return pass_map(spec, parameter);
    // A CUtensorMap is aligned to 64 bytes before CUDA 13, which shows in the size of its struct.
    const bool is_older =
        parameter.passing == Passing::bytes && parameter.shape->front() % 128 != 0;
    map_alignment_ = is_older ? 64 : 128;
    const auto known = shared_.find(spec.name);
    const bool is_number = is_by_value(spec) && !is_struct(spec);
    if (known != shared_.end() && !is_number && !experiment_.launches.empty()) {
      TRY(check_passing(spec, made_.request.arguments[known->second].data, parameter));
      return known->second;
    }
    Argument argument =
        TRY(is_struct(spec) ? build_struct(spec)
                            : build_argument(spec, parameter, experiment_.params, pack_));
    if (is_struct(spec)) TRY(check_passing(spec, argument.data, parameter));
    return shared_[spec.name] = add(std::move(argument), spec, parameter);
  }

  /// Its bytes are the device's to make, once describe_map has said what they stand for.
  static Result<Argument> blank_map(const ValueSpec& spec, Passing passing) {
    if (spec.type || spec.shape || spec.expect) {
      return fail(spec.location, "the tensor map {} has no type, shape or expect; those are {}'s",
                  spec.name, spec.tensor_map->of);
    }
    return Argument{spec.name, passing, TRY(Tensor::zeros(ElementType::u8, {map_bytes}))};
  }

  /// A kernel takes a map by value, or through a pointer to one in global memory.
  Result<std::size_t> pass_map(const ValueSpec& spec, const Parameter& parameter) {
    const bool by_value = parameter.passing == Passing::bytes;
    if (by_value ? parameter.shape != Shape{map_bytes} : parameter.passing == Passing::scalar) {
      return fail(spec.location, "argument {}: it is a CUtensorMap, but the parameter is {}",
                  spec.name, format_type(parameter));
    }
    return add(TRY(blank_map(spec, by_value ? Passing::bytes : Passing::buffer)), spec, parameter);
  }

  /// Makes the buffer that a map is of, if no launch takes it.
  Result<std::size_t> mapped_buffer(const std::string& name) {
    const auto& made = made_.request.arguments;
    const auto found = std::ranges::find(made, name, &Argument::name);
    if (found != made.end()) {
      if (found->passing == Passing::buffer && !is_map(made_.specs[found - made.begin()])) {
        return found - made.begin();
      }
    } else if (const ValueSpec* spec = find_argument(name); spec == nullptr) {
      return fail("there is no [[arg]] named '{}'; there are {}", name,
                  list_names(experiment_.arguments));
    } else if (!is_by_value(*spec) && !is_map(*spec)) {
      return pass(*spec, {.name = name, .passing = Passing::buffer});
    }
    return fail("{} is not a buffer", name);
  }

  Result<TensorMap> evaluate_map(const TensorMapSpec& spec) {
    const Params& params = experiment_.params;
    const std::int64_t swizzle = spec.swizzle ? TRY(evaluate_integer(*spec.swizzle, params)) : 0;
    TensorMap map{
        .argument = TRY(mapped_buffer(spec.of)),
        .box = TRY(evaluate_shape(spec.box, params)),
        .element_strides = TRY(evaluate_shape(spec.element_strides, params)),
        .swizzle = static_cast<int>(std::clamp<std::int64_t>(swizzle, INT32_MIN, INT32_MAX)),
        .fills_with_nan = spec.fills_with_nan};
    for (const Expression& offset : spec.lower_corner) {
      map.lower_corner.push_back(TRY(evaluate_integer(offset, params)));
    }
    for (const Expression& offset : spec.upper_corner) {
      map.upper_corner.push_back(TRY(evaluate_integer(offset, params)));
    }
    TRY(map_layout(map, made_.request.arguments[map.argument].data));
    return map;
  }

  Status describe_map(std::size_t index) {
    const ValueSpec spec = made_.specs[index];
    Result<TensorMap> map = at(spec.content->location, evaluate_map(*spec.tensor_map));
    if (!map) {
      std::string& message = map.error().diagnostics.front().message;
      message = fmt::format("tensor map {}: {}", spec.name, message);
      return Failed(std::move(map.error()));
    }
    made_.request.arguments[index].tensor_map = std::move(*map);
    return {};
  }

  Result<Argument> build_struct(const ValueSpec& spec) {
    Layout layout = TRY(lay_out(spec));
    return Argument{spec.name, Passing::bytes,
                    TRY(Tensor::copy_of(ElementType::u8, {std::ssize(layout.bytes)}, layout.bytes)),
                    std::move(layout.pointers)};
  }

  Result<Layout> lay_out(const ValueSpec& spec) {
    if (spec.expect || spec.fields.empty()) {
      return fail(spec.location, "the struct {} needs fields, and only those can have expect",
                  spec.name);
    }
    Layout layout;
    for (std::size_t i = 0; i < spec.fields.size(); ++i) {
      ValueSpec field = spec.fields[i];
      field.name =
          fmt::format("{}.{}", spec.name, field.name.empty() ? std::to_string(i) : field.name);
      layout.append(TRY(is_struct(field) ? lay_out(field) : lay_out_member(field)));
    }
    layout.bytes.resize(round_up(layout.bytes.size(), layout.alignment));
    return layout;
  }

  Result<Layout> lay_out_member(const ValueSpec& field) {
    if (is_map(field)) {
      const std::size_t map =
          add(TRY(blank_map(field, Passing::bytes)), field, {.name = field.name});
      return Layout{std::vector<std::byte>(map_bytes), {{0, map}}, map_alignment_};
    }
    if (!is_by_value(field)) {
      const Parameter pointer{.name = field.name, .passing = Passing::buffer};
      Argument buffer = TRY(build_argument(field, pointer, experiment_.params, pack_));
      return Layout{std::vector<std::byte>(pointer_bytes),
                    {{0, add(std::move(buffer), field, pointer)}},
                    pointer_bytes};
    }
    if (field.content->kind == ContentKind::scalar && !field.type) {
      return fail(field.location, "the field {} needs a type, which decides its place", field.name);
    }
    const Content& content = *field.content;
    const Shape shape = content.numbers.size() > 1 ? Shape{std::ssize(content.numbers)} : Shape{};
    if (field.expect)
      return fail(field.location, "{} is passed by value, so nothing can be expected of it",
                  field.name);
    const Tensor value = TRY(content.kind == ContentKind::bytes
                                 ? decode_hex(content)
                                 : generate(content, *field.type, shape, experiment_.params, 0));
    made_.members.push_back({field.name, value});
    return Layout{{value.bytes().begin(), value.bytes().end()}, {}, size_of(value.type())};
  }

  Result<Argument> build_variable(ValueSpec spec, const VariableDeclaration& variable) {
    if (is_struct(spec)) return build_struct(spec);
    if (is_map(spec)) return blank_map(spec, Passing::buffer);
    Content& content = *spec.content;
    if (content.kind == ContentKind::bytes) return Argument{.data = TRY(decode_hex(content))};
    const bool brings_its_own =
        content.kind == ContentKind::file || content.kind == ContentKind::stream;
    if (!spec.type) spec.type = variable.type;
    if (!spec.type && !brings_its_own)
      return fail("{} needs a type, since the module declares it as bytes", spec.name);
    if (!spec.shape && !brings_its_own) {
      const std::size_t count = content.kind == ContentKind::values && content.numbers.size() > 1
                                    ? content.numbers.size()
                                    : variable.bytes / size_of(*spec.type);
      spec.shape = {{std::to_string(count)}};
    }
    if (variable.type && is_float(*variable.type) != is_float(*spec.type)) {
      return fail("{} is declared as {}, and not as {}", spec.name, to_string(*variable.type),
                  to_string(*spec.type));
    }
    return build_argument(spec, {.passing = Passing::buffer}, experiment_.params, pack_);
  }

  Status set_variable(const ValueSpec& spec) {
    const auto& declared = description_.variables;
    const auto variable = std::ranges::find(declared, spec.name, &VariableDeclaration::name);
    if (variable == declared.end()) {
      return fail("the module has no variable named '{}'; it has {}", spec.name,
                  list_names(declared));
    }
    if (shared_.contains(spec.name))
      return fail("an [[arg]] is named {} too; rename that", spec.name);
    Argument argument = TRY(build_variable(spec, *variable));
    if (argument.data.bytes().size() > variable->bytes) {
      return fail("{} has {}, but the variable holds {}", spec.name,
                  counted(argument.data.bytes().size(), "byte"), variable->bytes);
    }
    argument.name = spec.name;
    argument.passing = Passing::buffer;
    argument.is_variable = true;
    add(std::move(argument), spec, {.name = spec.name, .passing = Passing::buffer});
    return {};
  }

  const Experiment& experiment_;
  const Description& description_;
  const StreamPacker& pack_;
  Inputs made_;
  std::size_t map_alignment_ = 128;
  std::map<std::string, std::size_t> shared_;
};

}  // namespace

Result<Inputs> make_inputs(const Experiment& experiment, const Description& description,
                           const StreamPacker& pack) {
  return Maker(experiment, description, pack).make();
}

}  // namespace wattlab::lab
