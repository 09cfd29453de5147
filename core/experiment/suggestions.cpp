#include "core/experiment/suggestions.h"

#include <algorithm>
#include <array>

#include "core/experiment/arguments.h"

namespace wattlab::lab {
namespace {

bool is_open_buffer(const Parameter& parameter) {
  return parameter.passing == Passing::buffer && !parameter.shape && !parameter.default_shape;
}

Expressions spelled_out(const Shape& sizes) {
  Expressions expressions;
  for (const std::int64_t size : sizes) expressions.push_back({std::to_string(size)});
  return expressions;
}

SmallLaunch launch_of(const Signature& entry) {
  return entry.small_launch.block.empty() ? SmallLaunch{{4}, {256}} : entry.small_launch;
}

/// The threads along each axis.
std::array<std::int64_t, 3> extent_of(const SmallLaunch& launch) {
  std::array<std::int64_t, 3> extent{1, 1, 1};
  for (const Shape* sizes : {&launch.grid, &launch.block}) {
    for (std::size_t i = 0; i < std::min(sizes->size(), extent.size()); ++i)
      extent.at(i) *= std::clamp<std::int64_t>((*sizes)[i], 1, 1024);
  }
  for (std::int64_t& threads : extent) threads = std::min<std::int64_t>(threads, 1 << 14);
  return extent;
}

/// Room for each thread to take one of what the parameter points at. Threads that form a matrix get
/// its longest side squared, several times over, since each often takes a tile.
std::int64_t length_for(const Parameter& parameter, ElementType type, const SmallLaunch& launch) {
  constexpr std::int64_t shortest = 1024;
  constexpr std::int64_t tile = 16;
  constexpr std::int64_t longest = 1 << 24;
  const auto [x, y, z] = extent_of(launch);
  const std::int64_t threads =
      std::min(y == 1 ? x * z : std::max(x, y) * std::max(x, y) * z * tile, longest);
  const auto size = static_cast<std::int64_t>(size_of(type));
  return std::max(threads, shortest) *
         std::clamp<std::int64_t>(parameter.pointee_bytes / size, 1, 1024);
}

/// A grid kernel's output starts at zero, in case it is added to, and a lone integer is its length.
void guess_roles(const Signature& entry, std::vector<ValueSpec>& specs) {
  const std::vector<Parameter>& parameters = entry.parameters;
  std::vector<ValueSpec*> buffers;
  std::vector<ValueSpec*> integers;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::optional<ElementType> type = parameters[i].type;
    if (is_open_buffer(parameters[i])) {
      buffers.push_back(&specs[i]);
      specs[i].shape = spelled_out({length_for(parameters[i], *specs[i].type, launch_of(entry))});
      // An integer may be an index.
      if (!is_float(*specs[i].type)) specs[i].content.emplace();
    } else if (specs[i].content->kind == ContentKind::scalar && type && !is_float(*type) &&
               size_of(*type) >= 4) {
      integers.push_back(&specs[i]);
    }
  }
  if (buffers.empty()) return;
  if (integers.size() == 1)
    integers.front()->content->numbers = spelled_out({extent_of(launch_of(entry))[0]});
  // Several are sizes and strides, which must keep the widest loads aligned.
  if (integers.size() > 1) {
    const std::int64_t widest =
        std::ranges::max(parameters, {}, &Parameter::pointee_bytes).pointee_bytes;
    for (ValueSpec* integer : integers)
      integer->content->numbers = spelled_out({widest >= 16 ? 8 : 1});
  }
  const auto named = std::ranges::find_if(buffers, [](const ValueSpec* spec) {
    return std::ranges::any_of(std::array{"out", "dst", "result", "total"},
                               [&](const char* word) { return spec->name.starts_with(word); });
  });
  if (named != buffers.end() || buffers.size() > 1) {
    (named != buffers.end() ? *named : buffers.back())->content.emplace();
  }
}

/// Makes `map` a tensor map with a box of up to 64 × 64, and gives the buffer that it is of.
ValueSpec guess_tensor_map(const Shape& shape, ValueSpec& map) {
  Shape box(shape.size(), 1);
  std::fill_n(box.rbegin(), std::min<std::size_t>(box.size(), 2), 64);
  map.content = Content{ContentKind::tensor_map};
  map.tensor_map = TensorMapSpec{.of = map.name + "_tensor", .box = spelled_out(box)};
  return {.name = map.tensor_map->of,
          .content = Content{ContentKind::random},
          .type = ElementType::f16,
          .shape = spelled_out(shape),
          .location = map.location};
}

}  // namespace

std::vector<ValueSpec> suggest_arguments(const Signature& entry, Language language) {
  std::vector<ValueSpec> specs;
  std::ranges::transform(entry.parameters, std::back_inserter(specs), suggest_argument);
  if (launches_a_grid(language)) guess_roles(entry, specs);
  for (std::size_t i = 0; i < entry.parameters.size(); ++i) {
    // Only a CUtensorMap is a struct with a default shape, which is that of its tensor.
    const Parameter& parameter = entry.parameters[i];
    if (parameter.passing == Passing::bytes && parameter.default_shape) {
      specs.push_back(guess_tensor_map(*parameter.default_shape, specs[i]));
    }
  }
  return specs;
}

void suggest_launch(const Signature& entry, Experiment& experiment) {
  if (!launches_a_grid(experiment.language) || !experiment.block.empty()) return;
  const auto [grid, block, shared_bytes] = launch_of(entry);
  if (experiment.grid.empty()) experiment.grid = spelled_out(grid);
  if (entry.has_fixed_block) return;
  experiment.block = spelled_out(block);
  if (!experiment.shared_bytes && shared_bytes > 0)
    experiment.shared_bytes = {std::to_string(shared_bytes)};
}

std::optional<fs::path> experiment_beside(const Experiment& bare) {
  if (!bare.path.empty()) return std::nullopt;
  fs::path toml = fs::path(bare.source).replace_extension(".toml");
  const Result<Experiment> found = load_experiment(toml);
  std::error_code ignored;
  if (!found || !fs::equivalent(found->source, bare.source, ignored)) return std::nullopt;
  return toml;
}

}  // namespace wattlab::lab
