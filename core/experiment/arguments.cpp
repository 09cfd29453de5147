#include "core/experiment/arguments.h"

#include <algorithm>

#include "core/base/text.h"
#include "core/experiment/content.h"
#include "core/experiment/names.h"
#include "core/experiment/suggestions.h"

namespace wattlab::lab {
namespace {

bool is_fixed(const Shape& shape) { return std::ranges::count(shape, dynamic_size) == 0; }

std::optional<Shape> known_shape(const Parameter& parameter) {
  if (parameter.shape && is_fixed(*parameter.shape)) return parameter.shape;
  return parameter.default_shape;
}

bool tells_enough(const Parameter& parameter) {
  if (parameter.passing == Passing::scalar) return true;
  const bool array = parameter.passing == Passing::buffer || parameter.passing == Passing::tensor;
  return array && parameter.type && known_shape(parameter);
}

Content suggest_array_content(const Parameter& parameter) {
  if (parameter.default_value)
    return {ContentKind::values, {{fmt::to_string(*parameter.default_value)}}};
  if (parameter.image != ImageLayout::none) return {ContentKind::random, {{"0"}, {"255"}}};
  return {ContentKind::random};
}

/// What to do with a draft. An experiment that has the source's name may be there already.
std::string advice_for_draft(const Experiment& draft) {
  if (const auto beside = experiment_beside(draft)) {
    return fmt::format("run {} instead, which is beside it; or start another from this",
                       beside->filename().string());
  }
  return "save this beside the source as a .toml file, set the sizes, and run that";
}

Result<std::vector<ValueSpec>> infer_arguments(const Experiment& experiment,
                                               const Signature& entry) {
  Experiment draft = experiment;
  std::ranges::transform(entry.parameters, std::back_inserter(draft.arguments), suggest_argument);
  const auto open = std::ranges::find_if_not(entry.parameters, tells_enough);
  if (open == entry.parameters.end()) return draft.arguments;

  draft.entry = entry.name;
  draft.arguments = suggest_arguments(entry, draft.language);
  suggest_launch(entry, draft);
  Failed failure =
      fail(open->location.file.empty() ? entry.location : open->location,
           "the signature does not tell what to pass for {} ({})", open->name, format_type(*open));
  failure.value().diagnostics.push_back(
      {{},
       Severity::note,
       advice_for_draft(draft) + ":\n\n" +
           format_experiment(draft, fs::path(draft.source).parent_path())});
  return failure;
}

/// The spec for each of `wanted`, or null.
Result<std::vector<const ValueSpec*>> pair_by_name(const std::vector<ValueSpec>& specs,
                                                   const std::vector<Parameter>& wanted,
                                                   std::string_view noun) {
  std::vector<const ValueSpec*> paired(wanted.size());
  for (const ValueSpec& spec : specs) {
    const auto found = std::ranges::find(wanted, spec.name, &Parameter::name);
    if (found == wanted.end() && spec.name.empty()) {
      return fail(spec.location, "a model's {}s go by name, so this needs one of: {}", noun,
                  fmt::join(names_of(wanted), ", "));
    }
    if (found == wanted.end()) {
      return fail(spec.location, "the model has no {} named '{}'; it has {}", noun, spec.name,
                  fmt::join(names_of(wanted), ", "));
    }
    paired[found - wanted.begin()] = &spec;
  }
  return paired;
}

/// Refuses names that are the parameters' own and have changed places among themselves.
Status check_order(const std::vector<ValueSpec>& specs, const Signature& entry) {
  const std::vector<Parameter>& parameters = entry.parameters;
  const auto place_meant = [&](std::size_t given) -> std::size_t {
    if (specs[given].name.empty()) return parameters.size();
    return std::ranges::find(parameters, specs[given].name, &Parameter::name) - parameters.begin();
  };
  for (std::size_t i = 0; i < specs.size(); ++i) {
    std::size_t at = place_meant(i);
    if (at == i) continue;
    // The specs' names are distinct, so this comes back to its start or leaves the list.
    for (std::size_t steps = 0; at != i && at < specs.size() && steps < specs.size(); ++steps) {
      at = place_meant(at);
    }
    if (at != i) continue;
    return fail(specs[i].location,
                "arguments are passed in order, so {} would be passed as {}; list them as {} takes "
                "them: {}",
                specs[i].name, parameters[i].name, entry.name,
                fmt::join(names_of(parameters), ", "));
  }
  return {};
}

bool maps(const ValueSpec& spec, std::string_view buffer) {
  return (spec.tensor_map && spec.tensor_map->of == buffer) ||
         std::ranges::any_of(spec.fields, [&](auto& field) { return maps(field, buffer); });
}

bool is_integer(ElementType type) { return !is_float(type) && type != ElementType::boolean; }

bool accepts_type(const Parameter& parameter, ElementType type) {
  if (!parameter.type || *parameter.type == type || parameter.any_type) return true;
  return size_of(*parameter.type) == size_of(type) &&
         (parameter.any_kind ||
          (parameter.any_sign && is_integer(type) && is_integer(*parameter.type)));
}

bool accepts_shape(const Parameter& parameter, const Shape& shape) {
  return !parameter.shape || std::ranges::equal(*parameter.shape, shape, [](auto want, auto got) {
    return want == dynamic_size || want == got;
  });
}

/// For a file that lacks only leading axes of length 1, such as that of the batch.
std::string advice_on_shape(const Parameter& parameter, Shape shape) {
  if (shape.size() >= parameter.shape->size()) return {};
  shape.insert(shape.begin(), parameter.shape->size() - shape.size(), 1);
  if (!accepts_shape(parameter, shape)) return {};
  return fmt::format("; set its shape to {} to reshape the file", format_shape(shape));
}

/// Seeds differ by name, so that two random arguments are not equal.
std::uint64_t seed_for(std::string_view name) {
  std::uint64_t hash = 0xCBF29CE484222325;
  for (const unsigned char c : name) hash = (hash ^ c) * 0x100000001B3;
  return hash;
}

Result<Tensor> load_array(const ValueSpec& spec, const Parameter& parameter, const Params& params) {
  Tensor tensor = TRY(load_content_file(*spec.content, params));
  const auto wanted = spec.type ? spec.type : parameter.type;
  if (wanted && tensor.type() == as_stored_in_npy(*wanted)) {
    tensor = TRY(tensor.viewed_as(*wanted, tensor.shape()));
  } else if (spec.type && *spec.type != tensor.type()) {
    for (std::size_t i = 0; i < tensor.size(); ++i) {
      if (fits(tensor.at(i), *spec.type)) continue;
      return fail("the file holds {}, which does not fit in {}",
                  format_element(tensor.at(i), tensor.type()), to_string(*spec.type));
    }
    tensor = TRY(tensor.converted_to(*spec.type));
  }
  if (!spec.shape) return tensor;
  const Shape shape = TRY(evaluate_shape(*spec.shape, params));
  auto reshaped = tensor.viewed_as(tensor.type(), shape);
  if (reshaped) return reshaped;
  return fail("the shape is given as {}, but the file holds {}", format_shape(shape),
              format_shape(tensor.shape()));
}

Result<Tensor> generate_array(const ValueSpec& spec, const Parameter& parameter,
                              const Params& params) {
  const bool scalar = spec.content->kind == ContentKind::scalar;
  auto type = spec.type ? spec.type : parameter.type;
  if (!type && scalar) type = ElementType::u64;
  if (!type) return fail("it needs a type");
  std::optional<Shape> shape = scalar ? Shape{} : known_shape(parameter);
  if (spec.shape) shape = TRY(evaluate_shape(*spec.shape, params));
  if (!shape) return fail("it needs a shape, since the parameter is {}", format_type(parameter));

  auto tensor = generate(*spec.content, *type, *shape, params, seed_for(spec.name));
  if (!tensor && !spec.type && parameter.any_sign && is_integer(*type)) {
    // Only the width is declared, so the value may fit with the other sign.
    for (const ElementType other : all_element_types()) {
      if (other == *type || !is_integer(other) || size_of(other) != size_of(*type)) continue;
      if (auto retry = generate(*spec.content, other, *shape, params, 0)) return retry;
    }
  }
  return tensor;
}

Result<Argument> build_unplaced(const ValueSpec& spec, const Parameter& parameter,
                                const Params& params, const StreamPacker& pack) {
  Tensor data;
  switch (spec.content->kind) {
    case ContentKind::file:
      data = TRY(load_array(spec, parameter, params));
      break;
    case ContentKind::bytes:
      data = TRY(decode_hex(*spec.content));
      break;
    case ContentKind::stream:
      data = TRY(pack(spec.content->text));
      break;
    default:
      data = TRY(generate_array(spec, parameter, params));
  }
  const Passing passing = TRY(passing_for(spec, data, parameter));
  if (spec.expect && passing != Passing::buffer && passing != Passing::tensor) {
    return fail("it is passed by value, so nothing can be expected of it afterwards");
  }
  return Argument{spec.name, passing, std::move(data)};
}

Result<Dim3> evaluate_dimensions(const Expressions& sizes, const Params& params,
                                 std::string_view what) {
  std::array<std::uint32_t, 3> out{1, 1, 1};
  if (sizes.size() > out.size()) return fail("a {} has at most three dimensions", what);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    const std::int64_t size = TRY(evaluate_integer(sizes[axis], params));
    if (size < 1 || size > INT32_MAX) {
      return fail(sizes[axis].location, "a dimension of the {} is {}; it must be from 1 to {}",
                  what, size, INT32_MAX);
    }
    out[axis] = static_cast<std::uint32_t>(size);
  }
  return Dim3{out[0], out[1], out[2]};
}

}  // namespace

Result<Signature> choose_entry(const Experiment& experiment, const Description& description) {
  return choose_entry(experiment, TRY(launches_of(experiment)).front(), description);
}

Result<Signature> choose_entry(const Experiment& experiment, const LaunchSpec& launch,
                               const Description& description) {
  const std::vector<Signature>& entries = description.entries;
  if (entries.empty()) {
    const std::string_view advice = info_of(experiment.language).how_to_make_an_entry;
    return fail(Location{experiment.source}, "there is no entry to run{}{}",
                advice.empty() ? "" : "; ", advice);
  }
  const std::string& name = launch.entry.empty() ? description.default_entry : launch.entry;
  if (name.empty() && entries.size() == 1) return entries.front();
  if (const auto found = std::ranges::find(entries, name, &Signature::name);
      found != entries.end()) {
    return *found;
  }
  if (name.empty()) {
    return fail(launch.location, "there are several entries; choose one of {} with --entry",
                fmt::join(names_of(entries), ", "));
  }
  return fail(launch.location, "there is no entry named '{}'; the source has {}", name,
              fmt::join(names_of(entries), ", "));
}

ValueSpec suggest_argument(const Parameter& parameter) {
  constexpr std::int64_t guessed_length = 1024;
  constexpr std::int64_t guessed_dimension = 64;
  ValueSpec spec{.name = parameter.name, .type = parameter.type, .location = parameter.location};
  if (parameter.passing == Passing::scalar || parameter.passing == Passing::scalar_or_buffer) {
    spec.content = Content{ContentKind::scalar, {{"1"}}};
  } else if (parameter.passing == Passing::bytes) {
    spec.type.reset();
    spec.content = Content{ContentKind::bytes, {}, std::string(2 * parameter.shape->front(), '0')};
  } else {
    spec.type = parameter.type.value_or(ElementType::f32);
    spec.content = suggest_array_content(parameter);
    spec.shape.emplace();
    for (const std::int64_t size :
         known_shape(parameter).value_or(parameter.shape.value_or(Shape{guessed_length}))) {
      spec.shape->push_back({std::to_string(size == dynamic_size ? guessed_dimension : size)});
    }
  }
  return spec;
}

bool is_only_mapped(const Experiment& experiment, const Signature& entry, const ValueSpec& buffer) {
  const auto is_its_map = [&](const ValueSpec& spec) { return maps(spec, buffer.name); };
  const auto same_name = std::ranges::find(entry.parameters, buffer.name, &Parameter::name);
  return experiment.arguments.size() > entry.parameters.size() &&
         (same_name == entry.parameters.end() || same_name->passing == Passing::bytes) &&
         (std::ranges::any_of(experiment.arguments, is_its_map) ||
          std::ranges::any_of(experiment.globals, is_its_map));
}

Result<std::vector<ValueSpec>> match_arguments(const Experiment& experiment,
                                               const Signature& entry) {
  const std::vector<Parameter>& parameters = entry.parameters;
  std::vector<ValueSpec> specs;
  if (entry.matched_by_name) {
    const auto paired = TRY(pair_by_name(experiment.arguments, parameters, "input"));
    if (experiment.arguments.empty()) specs = TRY(infer_arguments(experiment, entry));
    specs.resize(parameters.size());
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (paired[i] != nullptr) {
        specs[i] = *paired[i];
      } else if (parameters[i].passing == Passing::buffer) {
        specs[i] = {.name = parameters[i].name, .content = Content{}};  // A state starts at zero.
      } else if (parameters[i].default_value && !parameters[i].is_index) {
        // A position's value is only a suggestion, for a model with no experiment.
        specs[i] = suggest_argument(parameters[i]);
      } else if (!experiment.arguments.empty()) {
        return fail(experiment.location(), "there is no [[arg]] for the input {} ({})",
                    parameters[i].name, format_type(parameters[i]));
      }
    }
  } else if (experiment.arguments.empty()) {
    specs = TRY(infer_arguments(experiment, entry));
  } else {
    std::ranges::remove_copy_if(
        experiment.arguments, std::back_inserter(specs),
        [&](const ValueSpec& spec) { return is_only_mapped(experiment, entry, spec); });
    if (specs.size() != parameters.size()) {
      return fail(experiment.arguments[std::min(parameters.size(), experiment.arguments.size() - 1)]
                      .location,
                  "the experiment gives {}, but {} takes {}",
                  counted(experiment.arguments.size(), "argument"), to_string(entry),
                  parameters.size());
    }
    TRY(check_order(specs, entry));
  }
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].name.empty()) specs[i].name = parameters[i].name;
    if (specs[i].name.empty()) specs[i].name = fmt::format("arg{}", i);
  }
  return specs;
}

Result<std::vector<ValueSpec>> match_results(const Experiment& experiment, const Signature& entry) {
  std::vector<ValueSpec> specs = experiment.results;
  if (entry.matched_by_name) {
    specs.clear();
    for (const ValueSpec* spec : TRY(pair_by_name(experiment.results, entry.results, "output"))) {
      specs.push_back(spec != nullptr ? *spec : ValueSpec{});
    }
  } else if (specs.size() > entry.results.size()) {
    return fail(specs[entry.results.size()].location, "the experiment lists {}, but {} returns {}",
                counted(specs.size(), "result"), entry.name, entry.results.size());
  }
  specs.resize(entry.results.size());
  for (std::size_t i = 0; i < specs.size(); ++i) {
    if (specs[i].name.empty()) specs[i].name = entry.results[i].name;
    if (specs[i].name.empty()) specs[i].name = fmt::format("result{}", i);
  }
  return specs;
}

Result<Passing> passing_for(const ValueSpec& spec, const Tensor& data, const Parameter& parameter) {
  const ContentKind kind =
      spec.content->kind == ContentKind::fields ? ContentKind::bytes : spec.content->kind;
  const std::string given = format_type(data.type(), data.shape());
  const auto mismatch = [&](std::string_view advice = "") {
    return fail("it is {}, but the parameter is {}{}", given, format_type(parameter), advice);
  };
  const bool by_value = kind == ContentKind::bytes || (kind == ContentKind::scalar && !spec.shape);
  // A typed pointer takes an address too, such as null.
  const bool is_address =
      parameter.pointee_bytes > 0 && by_value && data.bytes().size() == 8 &&
      (kind == ContentKind::bytes ||
       (is_integer(data.type()) && size_of(parameter.type.value_or(ElementType::u8)) != 8));
  const bool pointer = parameter.passing == Passing::scalar_or_buffer ||
                       (parameter.passing == Passing::buffer && (!parameter.type || is_address));

  if (pointer && !by_value) return Passing::buffer;
  if (parameter.passing == Passing::bytes || kind == ContentKind::bytes) {
    const bool array = parameter.passing == Passing::buffer || parameter.passing == Passing::tensor;
    if (array && !pointer) return mismatch("; bytes are for a struct passed by value");
    const std::size_t size = pointer ? 8
                                     : TRY(byte_size(parameter.type.value_or(ElementType::u8),
                                                     parameter.shape.value_or(Shape{})));
    if (data.bytes().size() == size) return Passing::bytes;
    return fail("it has {}, but the parameter takes {}", counted(data.bytes().size(), "byte"),
                size);
  }
  if (pointer || parameter.passing == Passing::scalar) {
    if (!data.shape().empty()) return mismatch("; give a value, not a buffer");
    const bool fitting = parameter.type && !is_address
                             ? accepts_type(parameter, data.type())
                             : is_integer(data.type()) && size_of(data.type()) == 8;
    return fitting ? Result<Passing>(Passing::scalar) : mismatch();
  }
  const bool right_shape = accepts_shape(parameter, data.shape());
  const bool right_type = accepts_type(parameter, data.type());
  if (right_shape && right_type) return parameter.passing;
  if (kind != ContentKind::file) return mismatch();
  std::string advice = right_shape ? "" : advice_on_shape(parameter, data.shape());
  if (!right_type) {
    advice += fmt::format("; set its type to {} to convert the file", to_string(*parameter.type));
  }
  return mismatch(advice);
}

Result<Argument> build_argument(const ValueSpec& spec, const Parameter& parameter,
                                const Params& params, const StreamPacker& pack) {
  auto argument = at(spec.location, build_unplaced(spec, parameter, params, pack));
  if (!argument) {
    std::string& message = argument.error().diagnostics.front().message;
    message = fmt::format("argument {}: {}", spec.name, message);
  }
  return argument;
}

Result<LaunchShape> evaluate_launch_shape(const LaunchSpec& launch, const Params& params) {
  LaunchShape shape{TRY(evaluate_dimensions(launch.grid, params, "grid")),
                    TRY(evaluate_dimensions(launch.block, params, "block"))};
  if (!launch.cluster.empty()) {
    shape.cluster = TRY(evaluate_dimensions(launch.cluster, params, "cluster"));
  }
  if (launch.shared_bytes) {
    const std::int64_t bytes = TRY(evaluate_integer(*launch.shared_bytes, params));
    if (bytes < 0) return fail(launch.shared_bytes->location, "shared_bytes is negative");
    shape.shared_bytes = static_cast<std::size_t>(bytes);
  }
  return shape;
}

Result<LaunchShape> evaluate_launch_shape(const Experiment& experiment) {
  return evaluate_launch_shape(TRY(launches_of(experiment)).front(), experiment.params);
}

}  // namespace wattlab::lab
