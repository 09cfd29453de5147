#include "core/lab/runner/wire.h"

#include <algorithm>
#include <cmath>

#include "core/lab/measure/measurement_wire.h"
#include "core/lab/runner/wire_support.h"

namespace wattlab {

WATTLAB_WIRE_ENUM(Severity, error)
WATTLAB_WIRE_ENUM(ElementType, f64)
WATTLAB_WIRE_ENUM(Passing, scalar_or_buffer)

/// Its bytes go as binary, since they are not text.
inline void to_json(wire::Json& out, const GeneratedFile& file) {
  out["name"] = file.name;
  out["bytes"] = wire::Json::binary({file.bytes.begin(), file.bytes.end()});
}

inline void from_json(const wire::Json& in, GeneratedFile& file) {
  in.at("name").get_to(file.name);
  const auto& bytes = in.at("bytes").get_binary();
  file.bytes.assign(bytes.begin(), bytes.end());
}

WATTLAB_WIRE(Position, line, column)
WATTLAB_WIRE(Location, file, position)
WATTLAB_WIRE(Diagnostic, location, severity, message)
WATTLAB_WIRE(Tolerance, relative, absolute)
WATTLAB_WIRE(Difference, index, got, want)
WATTLAB_WIRE(Comparison, elements, mismatches, largest_error, worst)
WATTLAB_WIRE(Parameter, name, passing, type, shape, any_sign, any_kind, default_shape, location)
WATTLAB_WIRE(Signature, name, parameters, results, matched_by_name, location)
WATTLAB_WIRE(Listing, title, text, pass_time)
WATTLAB_WIRE(Fact, key, label, value, unit, note)
WATTLAB_WIRE(LineProfile, line, executions, active_lanes, divergent_branches, sectors_needed,
             sectors_touched, bank_conflicts, lane_addresses, lane_bytes, in_shared_memory)
WATTLAB_WIRE(Report, diagnostics, listings, facts, profile, files)
WATTLAB_WIRE(MlirOptions, trace_passes, object_file)
WATTLAB_WIRE(CompileOptions, threads, sanitize, profile, listings, watched, mlir)

namespace lab {

WATTLAB_WIRE_ENUM(ContentKind, stream)
WATTLAB_WIRE_ENUM(View, density)
WATTLAB_WIRE_ENUM(Language, mlir)
WATTLAB_WIRE_ENUM(Task, warm_up)
WATTLAB_WIRE_ENUM(Stage, measuring)
WATTLAB_WIRE_ENUM(RunStatus, cancelled)

WATTLAB_WIRE(Expression, text, location)
WATTLAB_WIRE(Content, kind, numbers, text, seed, location)
WATTLAB_WIRE(ValueSpec, name, content, type, shape, expect, tolerance, view, location)
WATTLAB_WIRE(MlirSpec, pipeline, transform, opt_level, index_bits, libraries)
WATTLAB_WIRE(Experiment, path, source, source_location, language, entry, grid, block, shared_bytes,
             timeout, operations, bytes_moved, params, arguments, results, mlir)
WATTLAB_WIRE(Job, task, experiment, text, device, options, measure, keep_outputs)
WATTLAB_WIRE(Progress, stage, fraction)
WATTLAB_WIRE(TestOutcome, name, passed, diagnostics)
WATTLAB_WIRE(Output, name, type, shape, view, written, preview, comparison, tolerance,
             error_against_cpu)
WATTLAB_WIRE(Run, status, device, device_name, entry, entries, default_entry, compile_time,
             first_launch_time, measurement, outputs, report, tests, ptx, printed)

namespace {

bool is_possible(const Output& output) {
  const Result<std::size_t> bytes = byte_size(output.type, output.shape);
  if (!bytes) return false;
  const std::optional<Comparison>& check = output.comparison;
  const std::size_t elements = *bytes / size_of(output.type);
  return !check || (check->elements == elements && check->mismatches <= elements &&
                    (check->worst ? check->worst->index < elements : check->matches()));
}

bool is_possible(const Parameter& parameter) {
  const auto is_sound = [](const std::optional<Shape>& shape) {
    return !shape || std::ranges::all_of(*shape, [](auto size) { return size >= dynamic_size; });
  };
  constexpr std::int64_t largest_struct = 1 << 26;
  const bool has_length = parameter.shape && parameter.shape->size() == 1 &&
                          parameter.shape->front() >= 0 &&
                          parameter.shape->front() <= largest_struct;
  return is_sound(parameter.shape) && is_sound(parameter.default_shape) &&
         (parameter.passing != Passing::bytes || has_length);
}

bool is_possible(const LineProfile& line) {
  constexpr std::size_t warp_size = 32;
  return line.line >= 0 && line.lane_bytes >= 0 && line.lane_addresses.size() <= warp_size;
}

bool is_possible(const Signature& entry);

template <typename T>
bool are_possible(const std::vector<T>& items) {
  return std::ranges::all_of(items, [](const T& item) { return is_possible(item); });
}

bool is_possible(const Signature& entry) {
  return are_possible(entry.parameters) && are_possible(entry.results);
}

bool is_sound(double figure) { return std::abs(figure) <= largest_wire_quantity; }

void drop_unsound_figures(Measurement& measured) {
  constexpr Joules least_energy(1e-18);
  if (measured.energy && measured.energy->per_launch < least_energy) {
    measured.energy.reset();
    measured.no_energy = {"the sensor counted no energy"};
  }
  for (std::optional<double>* work : {&measured.work.operations, &measured.work.bytes}) {
    if (*work && !is_sound(**work)) work->reset();
  }
}

Status vet(Run& run, Sender sender) {
  if (!are_possible(run.outputs)) return wire::malformed("an output is impossible", sender);
  if (!are_possible(run.entries)) return wire::malformed("a parameter is impossible", sender);
  if (!are_possible(run.report.profile)) return wire::malformed("a profile is impossible", sender);
  std::erase_if(run.report.facts, [](const Fact& fact) { return !is_sound(fact.value); });
  if (!run.measurement) return {};
  const Timing& time = run.measurement->time;
  const std::optional<Energy>& energy = run.measurement->energy;
  if (time.samples < 0 || time.batch < 1 || (energy && energy->updates < 0)) {
    return wire::malformed("a count is negative", sender);
  }
  drop_unsound_figures(*run.measurement);
  return {};
}

}  // namespace

std::string encode(const Job& job) { return wire::to_cbor(job); }
std::string encode(const Progress& progress) { return wire::to_cbor(progress); }
std::string encode(const Run& run) { return wire::to_cbor(run); }

Result<Job> decode_job(std::string_view payload) {
  return wire::decode<Job>(payload, Sender::runner);
}

Result<Progress> decode_progress(std::string_view payload) {
  Progress progress = TRY(wire::decode<Progress>(payload, Sender::runner));
  std::optional<double>& fraction = progress.fraction;
  if (fraction) fraction = std::isnan(*fraction) ? 0 : std::clamp(*fraction, 0.0, 1.0);
  return progress;
}

Result<Run> decode_run(std::string_view payload, Sender sender) {
  Run run = TRY(wire::decode<Run>(payload, sender));
  TRY(vet(run, sender));
  return run;
}

}  // namespace lab
}  // namespace wattlab
