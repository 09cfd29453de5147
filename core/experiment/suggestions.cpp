#include "core/experiment/suggestions.h"

#include <algorithm>
#include <array>

#include "core/experiment/arguments.h"

namespace wattlab::lab {
namespace {

bool is_open_buffer(const Parameter& parameter) {
  return parameter.passing == Passing::buffer && !parameter.shape && !parameter.default_shape;
}

/// A grid kernel's output starts at zero, in case it is added to, and a lone integer is its length.
void guess_roles(const std::vector<Parameter>& parameters, std::vector<ValueSpec>& specs) {
  std::vector<ValueSpec*> buffers;
  std::vector<ValueSpec*> integers;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const std::optional<ElementType> type = parameters[i].type;
    if (is_open_buffer(parameters[i])) {
      buffers.push_back(&specs[i]);
    } else if (specs[i].content->kind == ContentKind::scalar && type && !is_float(*type) &&
               size_of(*type) >= 4) {
      integers.push_back(&specs[i]);
    }
  }
  if (buffers.empty()) return;
  if (integers.size() == 1) integers.front()->content->numbers = *buffers.front()->shape;
  const auto named = std::ranges::find_if(buffers, [](const ValueSpec* spec) {
    return std::ranges::any_of(std::array{"out", "dst", "result", "total"},
                               [&](const char* word) { return spec->name.starts_with(word); });
  });
  if (named != buffers.end() || buffers.size() > 1) {
    (named != buffers.end() ? *named : buffers.back())->content.emplace();
  }
}

}  // namespace

std::vector<ValueSpec> suggest_arguments(const Signature& entry, Language language) {
  std::vector<ValueSpec> specs;
  std::ranges::transform(entry.parameters, std::back_inserter(specs), suggest_argument);
  if (launches_a_grid(language)) guess_roles(entry.parameters, specs);
  return specs;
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
