#include "core/language/ptx/ptx_program.h"

#include <future>

#include "core/backend/cuda/assembler.h"
#include "core/backend/devices.h"
#include "core/language/ptx/breakpoints.h"
#include "core/language/ptx/launch_rules.h"
#include "core/language/ptx/module_kernel.h"
#include "core/language/ptx/module_variables.h"
#include "core/language/ptx/origins.h"
#include "core/language/ptx/signature.h"
#include "core/ptx/check.h"

namespace wattlab::lab {
namespace {

/// How long ptxas may take over figures that nothing depends on.
constexpr Seconds assembly_limit_for_check{10};
constexpr Seconds assembly_limit_for_run{1};

/// Ends a message that is moved from a line of PTX to its origin. The line of a helper such as
/// `wait(bar)` says little without its caller.
std::string trail_of(const LineMap& lines, int line) {
  Position caller = lines.in_other_files.contains(line) ? lines.origin_of(line) : Position();
  if (const auto call = lines.calls.find(line); call != lines.calls.end()) {
    caller = {call->second.line, 0};
  }
  return fmt::format(" (PTX line {}{})", line,
                     caller.line == 0 ? "" : ", from " + to_string(Location{lines.path, caller}));
}

}  // namespace

struct PtxProgram::State {
  Parts parts;
  Purpose purpose;
  std::shared_ptr<const ptx::Module> module;
  /// For PTX that is run as it is, the sources that lie beside it.
  std::optional<LineMap> beside;

  void place(Location& location) const {
    if (parts.lines && location.file == parts.ptx.path)
      location = parts.lines->innermost(location.position.line);
  }
  void place(Diagnostics& diagnostics) const {
    for (Diagnostic& diagnostic : diagnostics) {
      const int line = diagnostic.location.position.line;
      if (parts.lines && diagnostic.location.file == parts.ptx.path && line != 0) {
        diagnostic.message += trail_of(*parts.lines, line);
      }
      place(diagnostic.location);
      if (parts.rename) diagnostic.message = parts.rename(diagnostic.message);
    }
  }
  Report placed(Report report) const {
    place(report.diagnostics);
    for (Fact& fact : report.facts) {
      if (!parts.rename) break;
      fact.key = parts.rename(fact.key);
      fact.label = parts.rename(fact.label);
    }
    if (parts.lines)
      report.profile = by_source_line(report.profile, *parts.lines, parts.lines->path);
    return report;
  }
  /// Moves what a launch found to the source beside the PTX. A note keeps the instruction in sight.
  void follow_to_source(Diagnostics& diagnostics) const {
    if (!beside) return;
    for (Diagnostic& found : std::exchange(diagnostics, {})) {
      const Location instruction = found.location;
      const Location origin = beside->innermost(instruction.position.line);
      const bool moves = instruction.file == parts.ptx.path && origin.position.line != 0;
      if (moves) {
        found.location = origin;
        found.message += trail_of(*beside, instruction.position.line);
      }
      diagnostics.push_back(found);
      if (moves && found.severity == Severity::error)
        diagnostics.push_back({instruction, Severity::note, "this is the instruction"});
    }
  }
  Result<Seconds> launched(Result<Seconds> time) const {
    if (!time && time.error().kind != FailureKind::bad_input)
      follow_to_source(time.error().diagnostics);
    return placed(std::move(time));
  }
  DebugLines debug_lines() const {
    const std::optional<LineMap>& origins = parts.lines ? parts.lines : beside;
    return {parts.ptx, *module, origins ? &*origins : nullptr, parts.lines.has_value()};
  }
  StoppedWarp placed(StoppedWarp stop) const {
    debug_lines().place(stop);
    if (!parts.rename) return stop;
    for (SharedVariable& variable : stop.shared) variable.name = parts.rename(variable.name);
    for (BufferAddress& buffer : stop.buffers) buffer.name = parts.rename(buffer.name);
    return stop;
  }
  Report launched(Report report) const {
    if (report.stopped) report.stopped = std::make_shared<StoppedWarp>(placed(*report.stopped));
    if (beside) {
      follow_to_source(report.diagnostics);
      std::vector<LineProfile> sums = by_source_line(report.profile, *beside, parts.ptx.path);
      for (LineProfile& line : report.profile) line.file = sums.empty() ? "" : parts.ptx.path;
      std::ranges::move(sums, std::back_inserter(report.profile));
    }
    return placed(std::move(report));
  }
  template <typename T>
  Result<T> placed(Result<T> result) const {
    if (!result) place(result.error().diagnostics);
    return result;
  }
};

class PtxProgram::CheckedModule final : public LoadedModule {
 public:
  CheckedModule(std::shared_ptr<const State> state, std::unique_ptr<LoadedModule> inner)
      : state_(std::move(state)), inner_(std::move(inner)) {}

  Result<DeviceRange> allocate(std::size_t size, std::string_view name) override {
    return state_->placed(inner_->allocate(size, name));
  }
  Result<DeviceRange> find_variable(std::string_view name) override {
    return state_->placed(inner_->find_variable(name));
  }
  Status write(std::uint64_t address, std::span<const std::byte> bytes) override {
    return bytes.empty() ? Status() : state_->placed(inner_->write(address, bytes));
  }
  Status read(std::uint64_t address, std::span<std::byte> bytes) override {
    return bytes.empty() ? Status() : state_->placed(inner_->read(address, bytes));
  }
  Result<Tensor> snapshot(std::uint64_t address, ElementType type, const Shape& shape) override {
    if (TRY(byte_size(type, shape)) == 0) return Tensor::zeros(type, shape);
    return state_->placed(inner_->snapshot(address, type, shape));
  }
  Result<TensorMapBytes> encode(const TensorMap& map, const Tensor& buffer,
                                std::uint64_t address) override {
    return state_->placed(inner_->encode(map, buffer, address));
  }
  Status prepare(std::string_view entry, const LaunchShape& shape) override {
    TRY(state_->placed(check_shape(*state_->module, entry, shape)));
    return state_->placed(inner_->prepare(entry, shape));
  }
  Result<Seconds> launch(std::string_view entry, const LaunchShape& shape,
                         const ParameterBytes& parameters, int count) override {
    TRY(check(entry, shape, parameters));
    return state_->launched(inner_->launch(entry, shape, parameters, count));
  }
  Result<Seconds> launch_in_turn(std::span<const EntryCall> calls, int count) override {
    for (const auto& [entry, shape, parameters] : calls) TRY(check(entry, shape, parameters));
    return state_->launched(inner_->launch_in_turn(calls, count));
  }
  Report report() override { return state_->launched(inner_->report()); }

 private:
  Status check(std::string_view entry, const LaunchShape& shape,
               const ParameterBytes& parameters) const {
    TRY(state_->placed(check_shape(*state_->module, entry, shape)));
    return state_->placed(check_parameters(*state_->module, entry, parameters));
  }

  std::shared_ptr<const State> state_;
  std::unique_ptr<LoadedModule> inner_;
};

Result<PtxProgram> PtxProgram::create(Parts parts, Purpose purpose) {
  auto state = std::make_shared<State>(State{std::move(parts), purpose, nullptr});
  ptx::Checked checked = TRY(state->placed(ptx::parse_and_check(state->parts.ptx)));
  state->module = std::move(checked.module);
  if (!state->parts.lines && purpose == Purpose::run)
    state->beside = map_lines_beside(state->parts.ptx, *state->module);
  state->place(checked.warnings);
  std::ranges::move(checked.warnings, std::back_inserter(state->parts.diagnostics));
  return PtxProgram(std::move(state));
}

const ptx::Module& PtxProgram::module() const { return *state_->module; }

Description PtxProgram::describe() {
  Description description{.report = {.diagnostics = state_->parts.diagnostics}};
  for (const ptx::Function& function : module().functions) {
    if (!function.is_entry || !function.defined) continue;
    Signature& signature = description.entries.emplace_back(signature_of(module(), function));
    state_->place(signature.location);
    for (Parameter& parameter : signature.parameters) state_->place(parameter.location);
  }
  for (const NamedVariable& variable : name_variables(module())) {
    // Such names are a compiler's own, for strings.
    if (!variable.name.starts_with('$'))
      description.variables.push_back(describe_variable(variable));
  }
  if (state_->purpose == Purpose::check) {
    description.report.append(state_->placed(
        cuda::assemble(state_->parts.ptx, module(), {.limit = assembly_limit_for_check})));
  }
  return description;
}

Result<std::unique_ptr<LoadedModule>> PtxProgram::load(Backend& backend,
                                                       const CompileOptions& options) const {
  auto loaded = TRY(state_->placed(backend.load_ptx(state_->parts.ptx, state_->module, options)));
  return std::make_unique<CheckedModule>(state_, std::move(loaded));
}

Result<std::unique_ptr<Kernel>> PtxProgram::compile(Backend& backend,
                                                    const CompileRequest& request) {
  if (request.launches.empty()) return fail("there is no launch to compile");
  const bool listings = request.options.listings;
  // A GPU reports on itself. Otherwise ptxas does, while the device compiles.
  const bool assembles =
      (listings || request.options.resources) && !is_native(backend.id(), Form::ptx);
  std::vector<cuda::AssemblyRequest> wanted;
  for (const GridLaunch& launch : request.launches) {
    TRY(state_->placed(check_shape(module(), launch.entry, launch.shape)));
    if (assembles) wanted.push_back({launch.entry, launch.shape, listings, assembly_limit_for_run});
  }
  const std::shared_future<std::vector<Report>> assembled =
      std::async(assembles ? std::launch::async : std::launch::deferred, [state = state_, wanted] {
        std::vector<Report> reports;
        reports.reserve(wanted.size());
        for (const cuda::AssemblyRequest& each : wanted) {
          reports.push_back(state->placed(cuda::assemble(state->parts.ptx, *state->module, each)));
        }
        return reports;
      });
  CompileOptions options = request.options;
  if (options.debug)
    options.debug = std::make_shared<DebugRequest>(TRY(state_->debug_lines().resolve(request)));
  auto loaded = TRY(load(backend, options));
  for (const GridLaunch& launch : request.launches)
    TRY(loaded->prepare(launch.entry, launch.shape));

  // What a hook writes cannot be seen here.
  Report first;
  if (!state_->parts.before_launch)
    first = state_->placed(Report{warn_of_unset_variables(module(), request)});
  if (listings && state_->parts.lines) first.listings.push_back({"PTX", state_->parts.ptx.text});
  const auto more = [first = std::move(first), assembled](std::size_t launch) {
    Report report = launch == 0 ? first : Report();
    if (!assembled.get().empty()) report.append(assembled.get().at(launch));
    return report;
  };
  return make_kernel(std::move(loaded), state_->module, request.launches,
                     state_->parts.before_launch, more);
}

Result<std::string> PtxProgram::generate_ptx(Backend&, const CompileOptions&) {
  return state_->parts.ptx.text;
}

}  // namespace wattlab::lab
