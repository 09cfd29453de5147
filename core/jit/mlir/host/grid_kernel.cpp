#include "core/jit/mlir/host/grid_kernel.h"

#include <algorithm>
#include <limits>
#include <map>

namespace wattlab::jit {
namespace {

constexpr std::size_t shape_words = 7;
constexpr std::size_t max_recorded_launches = 4096;

struct Launch {
  const LaunchSite* site = nullptr;
  std::vector<std::int64_t> words;
};

/// The copies on the device of the host's buffers, by where those start.
class Mirrors {
 public:
  explicit Mirrors(LoadedModule& module) : module_(module) {}

  Status upload(std::span<std::byte> host, std::string_view name) {
    DeviceRange& range = ranges_[host.data()];
    if (range.address == 0 || range.size < host.size()) {
      if (range.address != 0) spares_.push_back(range);
      range = TRY(take(host.size(), name));
    }
    return module_.write(range.address, host);
  }

  /// Writes only if something changed, since what a kernel only reads may be read-only here.
  Status download(std::span<std::byte> host) {
    const Tensor device =
        TRY(module_.snapshot(address_of(host.data()), ElementType::u8, {std::ssize(host)}));
    if (as_chars(device.bytes()) != as_chars(host)) std::ranges::copy(device.bytes(), host.begin());
    return {};
  }

  Status download_all() {
    for (const auto& [start, range] : ranges_) TRY(download({start, range.size}));
    return {};
  }

  /// Brings up to date each copy that starts inside `host`.
  Status refresh(std::span<std::byte> host) {
    const auto end = ranges_.lower_bound(host.data() + host.size());
    for (auto mirror = ranges_.lower_bound(host.data()); mirror != end; ++mirror) {
      TRY(module_.write(mirror->second.address, {mirror->first, mirror->second.size}));
    }
    return {};
  }

  std::uint64_t address_of(std::byte* start) const { return ranges_.at(start).address; }

  /// A module never frees memory, so it is kept for the next buffers.
  void forget() {
    for (const auto& [start, range] : ranges_) spares_.push_back(range);
    ranges_.clear();
  }

 private:
  Result<DeviceRange> take(std::size_t size, std::string_view name) {
    const auto spare = std::ranges::find(spares_, size, &DeviceRange::size);
    if (spare == spares_.end()) {
      return DeviceRange{TRY(module_.allocate(std::max<std::size_t>(size, 1), name)).address, size};
    }
    const DeviceRange range = *spare;
    spares_.erase(spare);
    return range;
  }

  LoadedModule& module_;
  std::map<std::byte*, DeviceRange> ranges_;
  std::vector<DeviceRange> spares_;
};

std::size_t word_count(const GridParameter& parameter) {
  return parameter.rank ? 2 + 2 * *parameter.rank : 1;
}

/// Calls `visit` with each parameter and its words.
template <typename Visit>
Status each_parameter(const Launch& launch, Visit visit) {
  std::span words = std::span(launch.words).subspan(shape_words);
  for (const GridParameter& parameter : launch.site->parameters) {
    TRY(visit(parameter, words.first(word_count(parameter))));
    words = words.subspan(word_count(parameter));
  }
  return {};
}

/// From the start of a memref's buffer to its last element.
std::span<std::byte> reach_of(const GridParameter& parameter, std::span<const std::int64_t> words) {
  auto* start = reinterpret_cast<std::byte*>(words[0]);
  std::int64_t last = words[1];
  for (std::size_t axis = 0; axis < *parameter.rank; ++axis) {
    const std::int64_t size = words[2 + axis];
    if (size <= 0) return {start, 0};
    last += std::max<std::int64_t>((size - 1) * words[2 + *parameter.rank + axis], 0);
  }
  return {start, (last + 1) * parameter.bytes};
}

Result<LaunchShape> shape_of(const Launch& launch) {
  const auto sizes = std::span(launch.words).first(shape_words - 1);
  const auto size = [&](std::size_t i) { return static_cast<std::uint32_t>(sizes[i]); };
  for (const std::int64_t given : sizes) {
    if (given < 1 || given > std::numeric_limits<std::int32_t>::max()) {
      return fail("a size of the grid or block is {}", given);
    }
  }
  return LaunchShape{{size(0), size(1), size(2)},
                     {size(3), size(4), size(5)},
                     static_cast<std::size_t>(launch.words[shape_words - 1])};
}

/// An estimate: the threads, or the elements that they are given if those are more.
std::uint64_t steps_of(const Launch& launch) {
  std::uint64_t threads = 1;
  for (const std::int64_t size : std::span(launch.words).first(shape_words - 1)) threads *= size;
  std::uint64_t elements = 0;
  (void)each_parameter(launch, [&](const GridParameter& parameter, auto fields) {
    if (parameter.rank) elements += reach_of(parameter, fields).size() / parameter.bytes;
    return Status();
  });
  return std::max(threads, elements);
}

/// A mutable global of the grid kernels, as bytes.
struct DeviceVariable {
  std::uint64_t address = 0;
  NamedTensor first;
};

Result<Tensor> read_bytes(LoadedModule& module, DeviceRange range) {
  return module.snapshot(range.address, ElementType::u8, {static_cast<std::int64_t>(range.size)});
}

/// The first launch runs the host code, with copies around each grid kernel. If that code only
/// launches, later ones repeat its grid kernels on the data that is already on the device.
class GridKernel final : public Kernel {
 public:
  GridKernel(std::shared_ptr<CompiledEntry> entry, GridProgram program,
             std::unique_ptr<LoadedModule> module, std::vector<DeviceVariable> variables)
      : program_(std::move(program)),
        module_(std::move(module)),
        variables_(std::move(variables)),
        mirrors_(*module_),
        runtime_(*entry->code.runtime),
        host_(std::make_unique<HostKernel>(std::move(entry))) {
    runtime_.on_launch = [this](std::size_t site, const std::int64_t* words) {
      return placed(program_.sites[site], launch_from_host(program_.sites[site], words));
    };
  }

  Status bind(std::span<const Argument> arguments) override {
    forget_recording();
    for (const auto& [address, first] : variables_) {
      TRY(module_->write(address, first.tensor.bytes()));
    }
    return host_->bind(arguments);
  }

  Status restore(std::span<const Argument> arguments, std::span<const std::string> names) override {
    if (TRY(host_->reclaim_buffers())) forget_recording();
    TRY(host_->restore(arguments, names));
    for (const auto& [address, first] : variables_) {
      if (std::ranges::count(names, first.name) == 0) continue;
      TRY(module_->write(address, first.tensor.bytes()));
    }
    if (!is_recorded_) return {};
    for (const std::string& name : names) {
      for (const std::span<std::byte> host : host_->memory_of(name)) TRY(mirrors_.refresh(host));
    }
    return {};
  }

  Result<Seconds> launch(int count) override {
    has_launched_ = false;
    if (TRY(host_->reclaim_buffers())) forget_recording();
    if (!program_.only_launches) return host_->launch(count);
    Seconds time{};
    if (!is_recorded_ && count > 0) {
      recorded_.clear();
      device_time_ = {};
      const Seconds whole = TRY(host_->launch(1));
      if (!program_.only_launches) return whole + TRY(host_->launch(count - 1));
      is_recorded_ = true;
      time = device_time_;
      --count;
    }
    if (count == 0) return time;
    host_is_stale_ = true;
    const int at_once = recorded_.size() == 1 ? count : 1;
    for (int done = 0; done < count; done += at_once) {
      for (const Launch& launch : recorded_)
        time += TRY(placed(*launch.site, run(launch, at_once)));
    }
    return time;
  }

  Result<Outputs> read() override {
    TRY(update_host());
    return host_->read();
  }

  Result<std::vector<NamedTensor>> read_variables() override {
    TRY(update_host());
    std::vector<NamedTensor> variables = TRY(host_->read_variables());
    for (const auto& [address, first] : variables_) {
      variables.push_back({first.name, TRY(read_bytes(*module_, {address, first.tensor.size()}))});
    }
    return variables;
  }

  Dependence dependence_on(std::string_view name) override { return host_->dependence_on(name); }

  Report report() override {
    Report report = host_->report();
    const Location& first = program_.sites.front().location;
    Report device = module_->report();
    report.append({.diagnostics = placed_in_source(std::move(device.diagnostics), first)});
    // The device speaks of its latest launch, which is the whole work only if there is one.
    if (recorded_.size() == 1) {
      std::erase_if(device.facts, [&](const Fact& fact) {
        return std::ranges::count(report.facts, fact.key, &Fact::key) > 0;
      });
      report.append({.facts = std::move(device.facts)});
    }
    if (!program_.only_launches) {
      report.diagnostics.push_back(
          {program_.host_work.empty() ? first : program_.host_work.front(), Severity::note,
           "the host works on the data too, so the time includes its code and the copies around "
           "each launch"});
    }
    return report;
  }

 private:
  template <typename T>
  static Result<T> placed(const LaunchSite& site, Result<T> result) {
    if (result) return result;
    Failure& failure = result.error();
    return Failed(
        Failure{failure.kind, placed_in_source(std::move(failure.diagnostics), site.location)});
  }

  /// The recorded launches name the host's buffers by their addresses.
  void forget_recording() {
    mirrors_.forget();
    recorded_.clear();
    is_recorded_ = false;
    host_is_stale_ = false;
  }

  Status update_host() {
    return std::exchange(host_is_stale_, false) ? mirrors_.download_all() : Status();
  }

  Status launch_from_host(const LaunchSite& site, const std::int64_t* words) {
    std::size_t count = shape_words;
    for (const GridParameter& parameter : site.parameters) count += word_count(parameter);
    const Launch launch{&site, {words, words + count}};
    TRY(each_parameter(launch, [&](const GridParameter& parameter, auto fields) {
      return parameter.rank ? mirrors_.upload(reach_of(parameter, fields), parameter.name)
                            : Status();
    }));
    // The device limits the steps of each launch, and this the launches of a loop.
    if (std::exchange(has_launched_, true)) TRY(runtime_.take_steps(steps_of(launch)));
    device_time_ += TRY(run(launch, 1));
    if (recorded_.size() == max_recorded_launches) program_.only_launches = false;
    if (program_.only_launches) recorded_.push_back(launch);
    return each_parameter(launch, [&](const GridParameter& parameter, auto fields) {
      return parameter.rank ? mirrors_.download(reach_of(parameter, fields)) : Status();
    });
  }

  Result<Seconds> run(const Launch& launch, int count) {
    ParameterBytes parameters;
    const auto add = [&](std::uint64_t word, std::size_t size = sizeof(std::uint64_t)) {
      const auto bytes = std::as_bytes(std::span(&word, 1)).first(size);
      parameters.emplace_back(bytes.begin(), bytes.end());
    };
    TRY(each_parameter(launch, [&](const GridParameter& parameter, auto fields) {
      if (!parameter.rank) {
        add(fields[0], parameter.bytes);
        return Status();
      }
      const std::uint64_t address = mirrors_.address_of(reach_of(parameter, fields).data());
      add(address);
      if (program_.bare_pointers) return Status();
      add(address);
      for (const std::int64_t field : fields.subspan(1)) add(field);
      return Status();
    }));
    return module_->launch(launch.site->entry, TRY(shape_of(launch)), parameters, count);
  }

  GridProgram program_;
  std::unique_ptr<LoadedModule> module_;
  std::vector<DeviceVariable> variables_;
  Mirrors mirrors_;
  Runtime& runtime_;
  std::unique_ptr<HostKernel> host_;
  std::vector<Launch> recorded_;
  Seconds device_time_{};
  bool has_launched_ = false;
  bool is_recorded_ = false;
  bool host_is_stale_ = false;
};

}  // namespace

Result<std::unique_ptr<Kernel>> make_grid_kernel(std::shared_ptr<CompiledEntry> entry,
                                                 GridProgram program,
                                                 std::unique_ptr<LoadedModule> module) {
  std::vector<DeviceVariable> variables;
  for (const std::string& name : program.variables) {
    const DeviceRange range = TRY(module->find_variable(name));
    variables.push_back({range.address, {name, TRY(read_bytes(*module, range))}});
  }
  return std::make_unique<GridKernel>(std::move(entry), std::move(program), std::move(module),
                                      std::move(variables));
}

Diagnostics placed_in_source(Diagnostics diagnostics, const Location& location) {
  for (Diagnostic& said : diagnostics) {
    if (const int line = said.location.position.line; line > 0) {
      said.message += fmt::format(" (line {} of the generated PTX)", line);
    }
    said.location = location;
  }
  return diagnostics;
}

}  // namespace wattlab::jit
