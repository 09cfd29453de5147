#include "core/lab/runner/wire.h"

#include "core/lab/measure/measurement_wire.h"
#include "core/lab/runner/wire_support.h"

namespace wattlab {

WATTLAB_WIRE(Position, line, column)
WATTLAB_WIRE(Location, file, position)
WATTLAB_WIRE(Diagnostic, location, severity, message)
WATTLAB_WIRE(Tolerance, relative, absolute)
WATTLAB_WIRE(Difference, index, got, want)
WATTLAB_WIRE(Comparison, elements, mismatches, largest_error, worst)
WATTLAB_WIRE(Parameter, name, passing, type, shape, any_sign, any_kind, default_shape, location)
WATTLAB_WIRE(Signature, name, parameters, results, matched_by_name, location)
WATTLAB_WIRE(Listing, title, text, pass_time)
WATTLAB_WIRE(GeneratedFile, name, bytes)
WATTLAB_WIRE(Fact, key, label, value, unit, note)
WATTLAB_WIRE(LineProfile, line, executions, active_lanes, divergent_branches, sectors_needed,
             sectors_touched, bank_conflicts, lane_addresses, lane_bytes, in_shared_memory)
WATTLAB_WIRE(Report, diagnostics, listings, facts, profile, files)
WATTLAB_WIRE(MlirOptions, trace_passes, object_file)
WATTLAB_WIRE(CompileOptions, threads, sanitize, profile, listings, watched, mlir)

namespace lab {

WATTLAB_WIRE(Expression, text, location)
WATTLAB_WIRE(Content, kind, numbers, text, seed, location)
WATTLAB_WIRE(ValueSpec, name, content, type, shape, expect, tolerance, view, location)
WATTLAB_WIRE(MlirSpec, pipeline, transform, opt_level, index_bits, libraries)
WATTLAB_WIRE(Experiment, path, source, source_location, language, entry, grid, block, shared_bytes,
             operations, bytes_moved, params, arguments, results, mlir)
WATTLAB_WIRE(Job, task, experiment, text, options, measure, keep_outputs)
WATTLAB_WIRE(Progress, stage, fraction)
WATTLAB_WIRE(TestOutcome, name, passed, diagnostics)
WATTLAB_WIRE(Output, name, type, shape, view, written, preview, comparison, tolerance)
WATTLAB_WIRE(Run, status, device_name, entry, entries, default_entry, compile_time,
             first_launch_time, measurement, outputs, report, tests, ptx)

namespace {

std::string to_cbor(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

template <typename T>
Result<T> decode(std::string_view payload) {
  try {
    return nlohmann::json::from_cbor(payload.begin(), payload.end()).get<T>();
  } catch (const nlohmann::json::exception& error) {
    return fail(FailureKind::unavailable, "a runner's frame is malformed: {}", error.what());
  }
}

}  // namespace

std::string encode(const Job& job) { return to_cbor(job); }
std::string encode(const Progress& progress) { return to_cbor(progress); }
std::string encode(const Run& run) { return to_cbor(run); }
Result<Job> decode_job(std::string_view payload) { return decode<Job>(payload); }
Result<Progress> decode_progress(std::string_view payload) { return decode<Progress>(payload); }
Result<Run> decode_run(std::string_view payload) { return decode<Run>(payload); }

}  // namespace lab
}  // namespace wattlab
