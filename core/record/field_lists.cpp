#include <algorithm>

#include "core/kernel/debug.h"
#include "core/kernel/launch_plan.h"
#include "core/kernel/layers.h"
#include "core/record/fields.h"

// Kept fields may be added freely. A new word in a list of words needs a new version of the session
// format, since older readers would misread it.
// These functions are found through `Fields`, so they must be in its namespace itself.
// NOLINTBEGIN(misc-use-anonymous-namespace)

namespace wattlab::lab {

using Words = Fields::Words;

Words choices(Fields&, EnergyMethod) { return {{"counter_edges", "integrated_power"}}; }

Words choices(Fields&, RunStatus) {
  return {{"ok", "mismatch", "error", "fault", "timeout", "unavailable", "cancelled"},
          static_cast<std::size_t>(RunStatus::error)};
}

Words choices(Fields&, Language) {
  Words keys;
  for (const LanguageInfo& info : languages) keys.words.push_back(info.key);
  return keys;
}

static Words choices(Fields&, ElementType) {
  Words names{.otherwise = static_cast<std::size_t>(ElementType::f64)};
  for (const ElementType type : all_element_types()) names.words.push_back(to_string(type));
  return names;
}

static Words choices(Fields&, Severity) { return {{"note", "warning", "error"}}; }
static Words choices(Fields&, Sanitized) { return {{"not_applicable", "no", "too_large", "yes"}}; }

static Words choices(Fields&, CaveatKind) {
  return {{"throttled", "shared_device", "sensors_disagree", "idle_gaps", "inputs_change"}};
}

static Words choices(Fields&, Task) {
  return {{"check", "run", "test", "generate_ptx", "warm_up", "describe"},
          static_cast<std::size_t>(Task::run)};
}

static Words choices(Fields&, FileRole) {
  return {{"experiment", "source", "part", "data", "script", "library", "reference"},
          static_cast<std::size_t>(FileRole::data)};
}

static Passing choices(Fields&, Passing) { return Passing::scalar_or_buffer; }
static ContentKind choices(Fields&, ContentKind) { return ContentKind::unstated; }
static Target choices(Fields&, Target) { return Target::gpu; }
static ImageLayout choices(Fields&, ImageLayout) { return ImageLayout::bgr; }
static View choices(Fields&, View) { return View::density; }
static Stage choices(Fields&, Stage) { return Stage::reference; }

static void visit(Fields& field, Position& v) {
  field.all(v, Kept{"line", v.line}, Kept{"column", v.column});
}

static void visit(Fields& field, Location& v) {
  field.all(v, Kept{"file", v.file}, Merged{v.position});
}

void visit(Fields& field, Diagnostic& v) {
  field.all(v, Merged{v.location}, Kept{"severity", v.severity}, Kept{"message", v.message});
}

// A job

static void visit(Fields& field, Expression& v) {
  field.all(v, Sent{"text", v.text}, Merged{v.location});
}

static void visit(Fields& field, Content& v) {
  field.all(v, Sent{"kind", v.kind}, Sent{"numbers", v.numbers}, Sent{"text", v.text},
            Sent{"seed", v.seed}, Merged{v.location});
}

static void visit(Fields& field, Tolerance& v) {
  field.all(v, KeptUnbounded{"rtol", v.relative}, KeptUnbounded{"atol", v.absolute});
}

static void visit(Fields& field, TensorMapSpec& v) {
  field.all(v, Sent{"of", v.of}, Sent{"box", v.box}, Sent{"element_strides", v.element_strides},
            Sent{"swizzle", v.swizzle}, Sent{"nan", v.fills_with_nan},
            Sent{"lower_corner", v.lower_corner}, Sent{"upper_corner", v.upper_corner});
}

static void visit(Fields& field, ValueSpec& v) {
  field.all(v, Sent{"name", v.name}, Sent{"content", v.content}, Sent{"type", v.type},
            Sent{"shape", v.shape}, Sent{"expect", v.expect}, Sent{"tolerance", v.tolerance},
            Sent{"view", v.view}, Merged{v.location}, Sent{"fields", v.fields},
            Sent{"tensor_map", v.tensor_map});
}

static void visit(Fields& field, LaunchSpec& v) {
  field.all(v, Sent{"entry", v.entry}, Sent{"grid", v.grid}, Sent{"block", v.block},
            Sent{"shared_bytes", v.shared_bytes}, Sent{"arguments", v.arguments},
            Merged{v.location}, Sent{"cluster", v.cluster});
}

static void visit(Fields& field, RightValues& v) {
  field.all(v, Sent{"name", v.name}, Sent{"path", v.path});
}

static void visit(Fields& field, Reference& v) {
  field.all(v, Sent{"path", v.path}, Sent{"function", v.function}, Merged{v.location},
            Sent{"answers", v.answers});
}

static void visit(Fields& field, CudaSpec& v) {
  field.all(v, Sent{"include", v.include}, Sent{"flags", v.flags}, Sent{"arch", v.arch},
            Sent{"defines", v.defines}, Merged{v.location});
}

static void visit(Fields& field, TritonSpec& v) {
  field.all(v, Sent{"num_warps", v.num_warps}, Sent{"num_stages", v.num_stages},
            Sent{"num_ctas", v.num_ctas});
}

static void visit(Fields& field, MlirSpec& v) {
  field.all(v, Sent{"pipeline", v.pipeline}, Sent{"transform", v.transform},
            Sent{"opt_level", v.opt_level}, Sent{"index_bits", v.index_bits},
            Sent{"libraries", v.libraries}, Sent{"for_gpu", v.for_gpu});
}

static void visit(Fields& field, Experiment& v) {
  field.all(v, Sent{"path", v.path}, Local{v.description}, Sent{"source", v.source},
            Sent{"source_location", v.source_location}, Sent{"language", v.language},
            Sent{"entry", v.entry}, Sent{"grid", v.grid}, Sent{"block", v.block},
            Sent{"shared_bytes", v.shared_bytes}, Sent{"timeout", v.timeout},
            Sent{"operations", v.operations}, Sent{"bytes", v.bytes_moved},
            Sent{"params", v.params}, Local{v.sweep}, Local{v.constraints},
            Sent{"arguments", v.arguments}, Sent{"results", v.results}, Sent{"mlir", v.mlir},
            Sent{"cuda", v.cuda}, Sent{"globals", v.globals}, Sent{"launches", v.launches},
            Sent{"reference", v.reference}, Local{v.variants}, Sent{"variant", v.variant},
            Sent{"cluster", v.cluster}, Sent{"triton", v.triton}, Local{v.configurations});
}

/// The runner takes the others from the experiment.
static void visit(Fields& field, MlirOptions& v) {
  field.all(v, Local{v.pipeline}, Local{v.transform}, Local{v.opt_level}, Local{v.index_bits},
            Local{v.libraries}, Sent{"trace_passes", v.trace_passes},
            Sent{"object_file", v.object_file}, Sent{"target", v.target});
}

static void visit(Fields& field, CompileOptions& v) {
  field.all(v, Kept{"threads", v.threads}, Kept{"sanitize", v.sanitize},
            Sent{"steps", v.step_limit}, Kept{"profile", v.profile}, Sent{"listings", v.listings},
            Sent{"watched", v.watched}, Merged{v.mlir}, Sent{"resources", v.resources},
            Sent{"debug", v.debug});
}

static void visit(Fields& field, Conditions& v) {
  field.all(v, Kept{"cold_cache", v.cold_cache}, Kept{"restore_inputs", v.restore_inputs});
}

static void visit(Fields& field, MeasureOptions& v) {
  field.all(v, Kept{"budget_s", v.budget}, Kept{"energy_window_s", v.energy_window},
            Merged{v.conditions}, Kept{"restore_when_needed", v.restore_when_needed},
            Kept{"each_launch", v.each_launch}, Sent{"long_batch_s", v.long_batch});
}

static void visit(Fields& field, JobFile& v) {
  field.all(v, Kept{"path", v.path}, Kept{"role", v.role}, Kept{"hash", v.hash}, Local{v.stamp});
}

/// A session keeps the experiment as TOML, and the text in a table of its own.
void visit(Fields& field, Job& v) {
  field.all(v, Kept{"task", v.task}, Sent{"experiment", v.experiment}, Sent{"text", v.text},
            Kept{"files", v.files}, Kept{"device", v.device}, Merged{v.options},
            Kept{"measure", v.measure}, Sent{"keep_outputs", v.keep_outputs},
            Kept{"sanitize_if_small", v.sanitize_if_small});
}

void visit(Fields& field, Progress& v) {
  field.all(v, Sent{"stage", v.stage}, Sent{"fraction", v.fraction});
}

// A measurement

static void visit(Fields& field, TimeInterval& v) {
  field.all(v, Kept{"low_s", v.low}, Kept{"high_s", v.high});
}

static void visit(Fields& field, Timing& v) {
  field.all(v, Kept{"median_s", v.median}, Kept{"min_s", v.min}, Kept{"samples", v.samples},
            Kept{"max_s", v.max}, Kept{"quartiles", v.quartiles}, Kept{"interval", v.interval},
            Kept{"batch", v.batch}, Kept{"distribution_s", v.distribution});
  if (field.is_reading()) std::ranges::sort(v.distribution);
}

static void visit(Fields& field, AboveIdle& v) {
  field.all(v, Kept{"per_launch_j", v.per_launch}, Kept{"error_j", v.error},
            Kept{"idle_power_w", v.idle_power});
}

static void visit(Fields& field, Energy& v) {
  field.all(v, Kept{"per_launch_j", v.per_launch}, Kept{"error_j", v.error},
            Kept{"mean_power_w", v.mean_power}, Kept{"above_idle", v.above_idle},
            Kept{"method", v.method}, Kept{"window_s", v.window}, Kept{"updates", v.updates},
            Kept{"sensor", v.sensor}, Kept{"covers", v.coverage});
}

void visit(Fields& field, NoEnergy& v) {
  field.all(v, Kept{"reason", v.reason}, Kept{"remedy", v.remedy});
}

void visit(Fields& field, Caveat& v) { field.all(v, Kept{"kind", v.kind}, Kept{"text", v.text}); }

static void visit(Fields& field, Work& v) {
  field.all(v, Kept{"operations", v.operations}, Kept{"bytes", v.bytes});
}

static void visit(Fields& field, Measurement& v) {
  field.all(v, Kept{"time", v.time}, Kept{"energy", v.energy}, Kept{"no_energy", v.no_energy},
            Merged{v.conditions}, Kept{"caveats", v.caveats}, Merged{v.work},
            Kept{"restore_reason", v.restore_reason});
}

void visit(Fields& field, Ratio& v) {
  field.all(v, Kept{"value", v.value}, Kept{"low", v.low}, Kept{"high", v.high});
}

// A run

static void visit(Fields& field, Parameter& v) {
  field.all(v, Sent{"name", v.name}, Sent{"passing", v.passing}, Sent{"type", v.type},
            Sent{"shape", v.shape}, Sent{"any_sign", v.any_sign}, Sent{"any_kind", v.any_kind},
            Sent{"default_shape", v.default_shape}, Merged{v.location},
            Sent{"any_type", v.any_type}, Sent{"pointee_bytes", v.pointee_bytes},
            Sent{"default_value", v.default_value}, Sent{"is_index", v.is_index},
            Sent{"image", v.image}, Sent{"labels", v.labels});
}

static void visit(Fields& field, SmallLaunch& v) {
  field.all(v, Sent{"grid", v.grid}, Sent{"block", v.block}, Sent{"shared_bytes", v.shared_bytes});
}

static void visit(Fields& field, Signature& v) {
  field.all(v, Sent{"name", v.name}, Sent{"parameters", v.parameters}, Sent{"results", v.results},
            Sent{"matched_by_name", v.matched_by_name}, Merged{v.location},
            Sent{"small_launch", v.small_launch}, Sent{"has_fixed_block", v.has_fixed_block});
}

static void visit(Fields& field, Difference& v) {
  field.all(v, Kept{"index", v.index}, Kept{"got", v.got}, Kept{"want", v.want});
}

static void visit(Fields& field, Comparison& v) {
  field.all(v, Kept{"elements", v.elements}, Kept{"mismatches", v.mismatches},
            KeptUnbounded{"largest_error", v.largest_error}, Kept{"worst", v.worst});
  field.require(v.matches() || v.worst, "a mismatch lacks its worst element");
}

static void visit(Fields& field, Unwritten& v) {
  field.all(v, Kept{"count", v.count}, Kept{"first", v.first});
}

static void visit(Fields& field, Output& v) {
  std::optional<Number> error = v.error_against_cpu;  // It may be infinite.
  field.all(v, Kept{"name", v.name}, Kept{"type", v.type}, Kept{"shape", v.shape},
            Sent{"view", v.view}, Kept{"written", v.written}, Kept{"preview", v.preview},
            Kept{"check", v.comparison}, Merged{v.tolerance}, Kept{"unwritten", v.unwritten},
            Kept{"error_against_cpu", error}, Local{v.data}, Local{v.expected},
            Kept{"reference", v.reference}, Kept{"would_pass_with", v.would_pass_with},
            Kept{"far_from_cpu", v.far_from_cpu}, Kept{"labels", v.labels});
  if (error && field.is_reading()) v.error_against_cpu = to_double(*error);
  const std::int64_t least = v.unwritten || (v.comparison && v.comparison->worst) ? 1 : 0;
  field.require(std::ranges::all_of(v.shape, [&](auto size) { return size >= least; }),
                "an output's shape is impossible");
}

static void visit(Fields& field, Listing& v) {
  field.all(v, Sent{"title", v.title}, Sent{"text", v.text}, Sent{"pass_time", v.pass_time},
            Sent{"source_lines", v.source_lines});
}

static void visit(Fields& field, Fact& v) {
  field.all(v, Kept{"key", v.key}, Kept{"label", v.label}, Kept{"value", v.value},
            Kept{"unit", v.unit}, Kept{"note", v.note});
}

static void visit(Fields& field, LineProfile& v) {
  field.all(v, Sent{"line", v.line}, Sent{"executions", v.executions},
            Sent{"active_lanes", v.active_lanes}, Sent{"divergent_branches", v.divergent_branches},
            Sent{"sectors_needed", v.sectors_needed}, Sent{"sectors_touched", v.sectors_touched},
            Sent{"bank_conflicts", v.bank_conflicts}, Sent{"lane_addresses", v.lane_addresses},
            Sent{"lane_bytes", v.lane_bytes}, Sent{"in_shared_memory", v.in_shared_memory},
            Sent{"file", v.file}, Sent{"is_upper_bound", v.is_upper_bound});
}

static void visit(Fields& field, Report& v) {
  field.all(v, Kept{"diagnostics", v.diagnostics}, Sent{"listings", v.listings},
            Kept{"facts", v.facts}, Sent{"profile", v.profile}, Sent{"files", v.files},
            Kept{"emulated", v.emulated}, Kept{"untuned", v.untuned}, Kept{"layers", v.layers},
            Sent{"launch_plan", v.launch_plan}, Sent{"stopped", v.stopped});
}

static void visit(Fields& field, TestOutcome& v) {
  field.all(v, Kept{"name", v.name}, Kept{"passed", v.passed}, Kept{"diagnostics", v.diagnostics});
}

static void visit(Fields& field, LaunchRecord& v) {
  field.all(v, Kept{"entry", v.entry}, Kept{"first_launch_s", v.first_time},
            Kept{"measurement", v.measurement}, Kept{"facts", v.facts});
}

static void visit(Fields& field, VariableDeclaration& v) {
  field.all(v, Sent{"name", v.name}, Sent{"type", v.type}, Sent{"bytes", v.bytes});
}

void visit(Fields& field, Run& v) {
  field.all(v, Kept{"status", v.status}, Kept{"source", v.source}, Kept{"device", v.device},
            Kept{"device_name", v.device_name}, Kept{"entry", v.entry}, Kept{"params", v.params},
            Sent{"entries", v.entries}, Sent{"default_entry", v.default_entry},
            Kept{"compile_s", v.compile_time}, Kept{"first_launch_s", v.first_launch_time},
            Kept{"sanitized", v.sanitized}, Kept{"measurement", v.measurement},
            Kept{"outputs", v.outputs}, Merged{v.report}, Kept{"tests", v.tests},
            Sent{"ptx", v.ptx}, Sent{"printed", v.printed}, Local{v.started}, Local{v.finished},
            Kept{"variant", v.variant}, Kept{"launches", v.launches},
            Sent{"variables", v.variables}, Sent{"configurations", v.configurations});
}

}  // namespace wattlab::lab

// NOLINTEND(misc-use-anonymous-namespace)
