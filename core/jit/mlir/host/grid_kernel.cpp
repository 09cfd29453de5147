#include "core/jit/mlir/host/grid_kernel.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "core/jit/mlir/host/grid_launch.h"
#include "core/kernel/merge.h"

namespace wattlab::jit {
namespace {

/// Each costs a run of ptxas.
constexpr std::size_t max_assembled_kernels = 16;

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
             std::unique_ptr<LoadedModule> module, std::vector<DeviceVariable> variables,
             const CompileRequest& request, GridDevice device)
      : program_(std::move(program)),
        module_(std::move(module)),
        variables_(std::move(variables)),
        mirrors_(*module_),
        runtime_(*entry->code.runtime),
        device_(std::move(device)),
        is_instrumented_(request.options.sanitize || request.options.profile),
        wants_resources_(request.options.profile || request.options.resources) {
    prepare(expected_launches(entry, program_, request.arguments));
    host_ = std::make_unique<HostKernel>(std::move(entry));
    runtime_.on_launch = [this](std::size_t site, const std::int64_t* words) {
      return placed(program_.sites[site], launch_from_host({program_.sites[site], words}));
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
    if (!is_recorded_) counted_ = {};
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
    std::vector<EntryCall> calls;
    calls.reserve(recorded_.size());
    for (const SiteLaunch& launch : recorded_) calls.push_back(TRY(call_for(launch)));
    if (calls.empty()) return time;
    return time + TRY(placed(*recorded_.front().site, module_->launch_in_turn(calls, count)));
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
    Report device = compiled_;
    merge(device, counted_);
    // What was counted replaces what the shapes suggest.
    std::erase_if(report.facts, [&](const Fact& fact) {
      return std::ranges::count(device.facts, fact.key, &Fact::key) > 0;
    });
    report.append(std::move(device));
    if (!program_.only_launches) {
      report.diagnostics.push_back(
          {program_.host_work.empty() ? first : program_.host_work.front(), Severity::note,
           "the host works on the data too, so the time includes its code and the copies around "
           "each launch"});
    }
    return report;
  }

 private:
  /// The source's line for one of the PTX, or else that of the launch.
  Location place_of(const LaunchSite& site, int ptx_line) const {
    const std::vector<int>& lines = program_.source_lines;
    const int line = ptx_line > 0 && ptx_line <= std::ssize(lines) ? lines[ptx_line - 1] : 0;
    if (line == 0 || line == site.location.position.line) return site.location;
    return {site.location.file, {line}};
  }

  Diagnostics placed(const LaunchSite& site, Diagnostics diagnostics) const {
    for (Diagnostic& said : diagnostics) {
      said = placed_in_source({said}, place_of(site, said.location.position.line)).front();
    }
    return diagnostics;
  }

  template <typename T>
  Result<T> placed(const LaunchSite& site, Result<T> result) const {
    if (result) return result;
    Failure& failure = result.error();
    return Failed(Failure{failure.kind, placed(site, std::move(failure.diagnostics))});
  }

  Report placed(const LaunchSite& site, Report report) const {
    report.diagnostics = placed(site, std::move(report.diagnostics));
    report.emulated = false;
    report.listings.clear();
    for (LineProfile& line : report.profile) line.line = place_of(site, line.line).position.line;
    return report;
  }

  void prepare(std::vector<ExpectedLaunch> launches) {
    auto plan = std::make_shared<LaunchPlan>();
    for (auto& [site, shape, planned] : launches) {
      plan->kernels.push_back(std::move(planned));
      if (shape && is_new(*site, *shape)) compile(*site, *shape);
    }
    compiled_.launch_plan = std::move(plan);
  }

  /// True the first time. A device may compile for each block, and for each size class of grid.
  bool is_new(const LaunchSite& site, const LaunchShape& shape) {
    const auto& [grid, block] = std::tie(shape.grid, shape.block);
    return known_shapes_
        .insert({&site,
                 {std::bit_ceil(grid.x), std::bit_ceil(grid.y), std::bit_ceil(grid.z), block.x,
                  block.y, block.z, std::bit_ceil(shape.shared_bytes)}})
        .second;
  }

  void compile(const LaunchSite& site, const LaunchShape& shape) {
    // The launch says why a kernel cannot run, if it comes to that.
    if (!module_->prepare(site.plan.entry, shape)) return;
    if (device_.is_gpu) {
      merge(compiled_, placed(site, module_->report()));
    } else if (device_.assemble && wants_resources_ &&
               program_.sites.size() <= max_assembled_kernels) {
      merge(compiled_, placed(site, device_.assemble(program_.ptx, site.plan.entry, shape)));
    }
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

  Status launch_from_host(const SiteLaunch& launch) {
    for (const SiteLaunch::Value& value : launch.values()) {
      if (value.parameter.rank) TRY(mirrors_.upload(value.reach(), value.parameter.name));
    }
    // The device limits the steps of each launch, and this the launches of a loop.
    if (std::exchange(has_launched_, true)) TRY(runtime_.take_steps(launch.steps()));
    const auto [entry, shape, parameters] = TRY(call_for(launch));
    if (is_new(*launch.site, shape)) {
      if (device_.on_late_compile) device_.on_late_compile(true);
      compile(*launch.site, shape);
      if (device_.on_late_compile) device_.on_late_compile(false);
    }
    device_time_ += TRY(module_->launch(entry, shape, parameters, 1));
    if (is_instrumented_) merge(counted_, placed(*launch.site, module_->report()));
    if (recorded_.size() == max_recorded_launches) program_.only_launches = false;
    if (program_.only_launches) recorded_.push_back(launch);
    for (const SiteLaunch::Value& value : launch.values()) {
      if (value.parameter.rank) TRY(mirrors_.download(value.reach()));
    }
    return {};
  }

  Result<EntryCall> call_for(const SiteLaunch& launch) const {
    EntryCall call{launch.site->plan.entry, TRY(launch.shape())};
    const auto add = [&](std::uint64_t word, std::size_t size = sizeof(std::uint64_t)) {
      const auto bytes = std::as_bytes(std::span(&word, 1)).first(size);
      call.parameters.emplace_back(bytes.begin(), bytes.end());
    };
    for (const SiteLaunch::Value& value : launch.values()) {
      if (!value.parameter.rank) {
        add(value.words[0], value.parameter.bytes);
        continue;
      }
      const std::uint64_t address = mirrors_.address_of(value.reach().data());
      add(address);
      if (program_.bare_pointers) continue;
      add(address);
      for (const std::int64_t field : value.words.subspan(1)) add(field);
    }
    return call;
  }

  GridProgram program_;
  std::unique_ptr<LoadedModule> module_;
  std::vector<DeviceVariable> variables_;
  Mirrors mirrors_;
  Runtime& runtime_;
  GridDevice device_;
  bool is_instrumented_;
  bool wants_resources_;
  std::set<std::pair<const LaunchSite*, std::array<std::size_t, 7>>> known_shapes_;
  std::unique_ptr<HostKernel> host_;
  /// What the device said of the kernels, and of their first launches.
  Report compiled_;
  Report counted_;
  std::vector<SiteLaunch> recorded_;
  Seconds device_time_{};
  bool has_launched_ = false;
  bool is_recorded_ = false;
  bool host_is_stale_ = false;
};

}  // namespace

Result<std::unique_ptr<Kernel>> make_grid_kernel(std::shared_ptr<CompiledEntry> entry,
                                                 GridProgram program,
                                                 std::unique_ptr<LoadedModule> module,
                                                 const CompileRequest& request,
                                                 const GridDevice& device) {
  std::vector<DeviceVariable> variables;
  for (const std::string& name : program.variables) {
    const DeviceRange range = TRY(module->find_variable(name));
    variables.push_back({range.address, {name, TRY(read_bytes(*module, range))}});
  }
  return std::make_unique<GridKernel>(std::move(entry), std::move(program), std::move(module),
                                      std::move(variables), request, device);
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
