#include "core/jit/mlir/host/grid_launch.h"

#include <algorithm>
#include <limits>

namespace wattlab::jit {
namespace {

constexpr std::size_t shape_words = 7;

std::size_t word_count(const GridParameter& parameter) {
  return parameter.rank ? 2 + 2 * *parameter.rank : 1;
}

std::vector<ExpectedLaunch> rehearse(const std::shared_ptr<CompiledEntry>& entry,
                                     const GridProgram& program,
                                     std::span<const Argument> arguments) {
  std::vector<ExpectedLaunch> launches;
  std::size_t count = 0;
  entry->code.runtime->on_launch = [&](std::size_t number, const std::int64_t* words) -> Status {
    const LaunchSite& site = program.sites[number];
    const LaunchShape shape = TRY(SiteLaunch(site, words).shape());
    auto known = std::ranges::find_if(launches, [&](const ExpectedLaunch& other) {
      return other.site == &site && other.shape->block == shape.block;
    });
    if (known == launches.end()) {
      known = launches.insert(known, {&site, shape, site.plan});
      known->plan.grid = shape.grid;
      known->plan.block = shape.block;
      known->plan.is_conditional = false;
    }
    if (known->plan.grid != shape.grid) known->plan.grid.reset();
    ++known->plan.launches;
    if (++count == max_recorded_launches) return fail("that is enough");
    return {};
  };
  HostKernel host(entry);
  // The first real launch reports what fails here.
  if (host.bind(arguments)) (void)host.launch(1);
  entry->code.runtime->on_launch = nullptr;
  if (count == max_recorded_launches) {
    for (ExpectedLaunch& launch : launches) launch.plan.launches = 0;
  }
  return launches;
}

}  // namespace

SiteLaunch::SiteLaunch(const LaunchSite& site, const std::int64_t* words) : site(&site) {
  std::size_t count = shape_words;
  for (const GridParameter& parameter : site.parameters) count += word_count(parameter);
  this->words.assign(words, words + count);
}

std::vector<SiteLaunch::Value> SiteLaunch::values() const {
  std::vector<Value> values;
  std::span rest = std::span(words).subspan(shape_words);
  for (const GridParameter& parameter : site->parameters) {
    values.push_back({parameter, rest.first(word_count(parameter))});
    rest = rest.subspan(word_count(parameter));
  }
  return values;
}

std::span<std::byte> SiteLaunch::Value::reach() const {
  auto* start = reinterpret_cast<std::byte*>(words[0]);
  std::int64_t last = words[1];
  for (std::size_t axis = 0; axis < *parameter.rank; ++axis) {
    const std::int64_t size = words[2 + axis];
    if (size <= 0) return {start, 0};
    last += std::max<std::int64_t>((size - 1) * words[2 + *parameter.rank + axis], 0);
  }
  return {start, (last + 1) * parameter.bytes};
}

Result<LaunchShape> SiteLaunch::shape() const {
  const auto sizes = std::span(words).first(shape_words - 1);
  const auto size = [&](std::size_t i) { return static_cast<std::uint32_t>(sizes[i]); };
  for (const std::int64_t given : sizes) {
    if (given < 1 || given > std::numeric_limits<std::int32_t>::max()) {
      return fail("a size of the grid or block is {}", given);
    }
  }
  return LaunchShape{{size(0), size(1), size(2)},
                     {size(3), size(4), size(5)},
                     static_cast<std::size_t>(words[shape_words - 1])};
}

std::uint64_t SiteLaunch::steps() const {
  std::uint64_t threads = 1;
  for (const std::int64_t size : std::span(words).first(shape_words - 1)) threads *= size;
  std::uint64_t elements = 0;
  for (const Value& value : values()) {
    if (value.parameter.rank) elements += value.reach().size() / value.parameter.bytes;
  }
  return std::max(threads, elements);
}

std::vector<ExpectedLaunch> expected_launches(const std::shared_ptr<CompiledEntry>& entry,
                                              const GridProgram& program,
                                              std::span<const Argument> arguments) {
  std::vector<ExpectedLaunch> launches;
  if (program.only_launches) launches = rehearse(entry, program, arguments);
  if (!launches.empty()) return launches;
  for (const LaunchSite& site : program.sites) {
    ExpectedLaunch& launch = launches.emplace_back(ExpectedLaunch{&site, {}, site.plan});
    if (!site.plan.block || !site.plan.grid || site.plan.is_conditional) continue;
    launch.shape = {*site.plan.grid, *site.plan.block, site.dynamic_shared_bytes};
  }
  return launches;
}

}  // namespace wattlab::jit
