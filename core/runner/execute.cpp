#include "core/runner/execute.h"

#include <algorithm>
#include <map>

#include "core/backend/devices.h"
#include "core/experiment/content.h"
#include "core/experiment/experiment.h"
#include "core/experiment/inputs.h"
#include "core/experiment/resolve.h"
#include "core/experiment/substitution.h"
#include "core/language/program.h"
#include "core/measure/measure.h"
#include "core/record/findings.h"
#include "core/record/target.h"
#include "core/runner/advice.h"
#include "core/runner/compiler_pages.h"
#include "core/runner/debugging.h"
#include "core/runner/launches.h"
#include "core/runner/model_outputs.h"
#include "core/runner/model_ptx.h"
#include "core/runner/outputs.h"
#include "core/runner/sanitize_unasked.h"
#include "core/runner/unwritten.h"

namespace wattlab::lab {
namespace {

Result<CompileOptions> compile_options(const Job& job) {
  const Experiment& experiment = job.experiment;
  const MlirSpec& spec = experiment.mlir;
  CompileOptions options = job.options;
  MlirOptions& mlir = options.mlir;
  mlir.pipeline = TRY(substitute(spec.pipeline, experiment.location(), experiment.params));
  if (!spec.transform.empty()) {
    mlir.transform =
        TRY(Substitution::apply(TRY(read_source(spec.transform)), experiment.params)).source();
  }
  mlir.opt_level = spec.opt_level.value_or(mlir.opt_level);
  mlir.index_bits = spec.index_bits.value_or(mlir.index_bits);
  mlir.libraries = spec.libraries;
  if (spec.for_gpu) mlir.target = Target::gpu;
  if (mlir.opt_level < 0 || mlir.opt_level > 3) return fail("opt_level must be from 0 to 3");
  if (mlir.index_bits != 32 && mlir.index_bits != 64) return fail("index_bits must be 32 or 64");
  return options;
}

class Execution {
 public:
  Execution(const Job& job, Backend& backend, const ExecutionEvents& events)
      : job_(job), experiment_(job.experiment), backend_(backend), events_(events) {}

  Run perform() {
    events_.progress({Stage::compiling});
    run_.device_name = backend_.name();
    if (Status done = at(experiment_.location(), attempt()); !done) {
      run_.fail(std::move(done.error()));
    }
    settle_report();
    return std::move(run_);
  }

 private:
  /// By the index of the output.
  using Searches = std::map<std::size_t, UnwrittenSearch>;

  Status attempt() {
    if (job_.task == Task::warm_up) {
      backend_.warm_up();
      return {};
    }
    const Instant start = Clock::now();
    const std::unique_ptr<SourceProgram> program = TRY(open());
    Description description = program->describe();
    run_.entries = description.entries;
    run_.default_entry = description.default_entry;
    run_.variables = description.variables;
    run_.configurations = program->configurations();
    add(std::move(description.report));
    add({TRY(program->complete(experiment_))});
    const Seconds front_end_time = elapsed_since(start);

    switch (job_.task) {
      case Task::check:
        return experiment_.path.empty() ? Status() : check_experiment(*program, description);
      case Task::describe:
        TRY(pack_streams(*program, experiment_.globals));
        TRY(pack_streams(*program, experiment_.arguments));
        events_.checked(run_);
        return {};
      case Task::generate_ptx:
        run_.ptx = TRY(generate_ptx(*program, description));
        return {};
      case Task::test:
        events_.progress({Stage::launching});
        run_.tests = TRY(program->run_tests(backend_));
        if (!std::ranges::all_of(run_.tests, &TestOutcome::passed))
          run_.status = RunStatus::mismatch;
        return {};
      default:
        return run_kernel(*program, TRY(prepare(*program, description)), front_end_time);
    }
  }

  OpenedProgram open() {
    const Purpose purpose = job_.task == Task::test
                                ? Purpose::test
                                : (job_.task == Task::check ? Purpose::check : Purpose::run);
    ProgramInput input{TRY(load_source(job_)), experiment_.params,   purpose, {}, experiment_.cuda,
                       experiment_.triton,     experiment_.arguments};
    input.only_describes = job_.task == Task::describe;
    for (const LaunchSpec& launch : TRY(launches_of(experiment_))) {
      if (!launch.entry.empty()) input.entries.push_back(launch.entry);
    }
    add({warn_of_unused_params(experiment_, input.source.text)});
    if (!info_of(experiment_.language).is_script && !is_mlir_bytecode(input.source.text)) {
      substitution_ = TRY(Substitution::apply(std::move(input.source), experiment_.params));
      input.source = substitution_->source();
    }
    return open_program(experiment_.language, input, backend_);
  }

  Status pack_streams(SourceProgram& program, std::span<const ValueSpec> specs) {
    for (const ValueSpec& spec : specs) {
      TRY(pack_streams(program, spec.fields));
      if (spec.content->kind != ContentKind::stream) continue;
      const Tensor packed = TRY(program.pack_stream(spec.content->text));
      run_.outputs.push_back(
          TRY(examine_output(packed, {spec.content->text}, {}, false, Elements::kept)));
    }
    return {};
  }

  Result<Inputs> inputs_for(SourceProgram& program, const Description& description) {
    const StreamPacker pack = [&](const std::string& name) { return program.pack_stream(name); };
    return make_inputs(experiment_, description, pack);
  }

  Result<CompileRequest> prepare(SourceProgram& program, const Description& description) {
    Inputs inputs = TRY(inputs_for(program, description));
    add({warn_of_types(inputs)});
    CompileRequest request = std::move(inputs.request);
    request.options = TRY(compile_options(job_));
    run_.entry = request.entry.name;
    argument_specs_ = std::move(inputs.specs);
    result_specs_ = std::move(inputs.results);
    if (experiment_.arguments.empty() && !request.arguments.empty()) {
      add({{{experiment_.location(), Severity::note,
             "the arguments come from the signature: arrays are random and scalars are 1. For "
             "your own, write an experiment (.toml) with file = and expect ="}}});
    }
    expect_params_ = params_with_sums(experiment_, request.arguments);
    return request;
  }

  Result<std::string> generate_ptx(SourceProgram& program, const Description& description) {
    if (experiment_.language != Language::mil) {
      return program.generate_ptx(backend_, TRY(compile_options(job_)));
    }
    CompileRequest request = TRY(inputs_for(program, description)).request;
    request.options = TRY(compile_options(job_));
    return model_to_ptx(program, backend_, std::move(request));
  }

  /// All that can be known to be wrong with an experiment without a launch.
  Status check_experiment(SourceProgram& program, const Description& description) {
    const CompileRequest request = TRY(prepare(program, description));
    for (const JobFile& file : job_.files) {
      if (!experiment_.reference || file.path != experiment_.reference->path ||
          !file.hash.empty() || is_packaged_model(file.path))
        continue;
      return fail(experiment_.reference->location, "{}: cannot read the file: there is none",
                  file.path);
    }
    for (std::size_t i = 0; i < argument_specs_.size(); ++i) {
      TRY(examine_output(request.arguments[i].data, argument_specs_[i], expect_params_, false,
                         Elements::dropped));
    }
    for (std::size_t i = 0; i < result_specs_.size(); ++i) {
      TRY(check_expectation(result_specs_[i], request.entry.results[i], expect_params_));
    }
    if (!launches_a_grid(experiment_.language)) return {};
    // With no device, a compile gets as far as the rules for a launch that all devices share.
    auto kernel = program.compile(backend_, request);
    if (!kernel && kernel.error().kind == FailureKind::bad_input) return Failed(kernel.error());
    return {};
  }

  Debugging debugging(SourceProgram& program, const CompileRequest& request) {
    return {job_, program, backend_, request, argument_specs_, events_, run_};
  }

  bool can_stop_at(const Failure& failure) const {
    return failure.kind == FailureKind::fault && is_cpu(backend_.id()) &&
           launches_a_grid(experiment_.language);
  }

  Status run_kernel(SourceProgram& program, CompileRequest request, Seconds front_end_time) {
    if (request.options.debug && TRY(debugging(program, request).run_to_stop())) return {};
    request.options.debug = nullptr;
    const Instant start = Clock::now();
    const std::unique_ptr<Kernel> kernel = TRY(program.compile(backend_, request));
    run_.compile_time = front_end_time + elapsed_since(start);
    release_compiler_pages(request);
    TRY(kernel->bind(request.arguments));
    const std::vector<NamedTensor> variables = TRY(kernel->read_variables());

    events_.progress({Stage::launching});
    if (has_sanitizer(experiment_)) {
      run_.sanitized = request.options.sanitize ? Sanitized::yes : Sanitized::no;
    }
    backend_.on_late_compile = [this](bool is_compiling) {
      events_.progress({is_compiling ? Stage::compiling : Stage::launching});
    };
    auto [launched, report, launches] = launch_once(*kernel, request);
    backend_.on_late_compile = nullptr;
    events_.launched();
    events_.progress({Stage::checking});
    add(std::move(report));
    note_worst_line();
    // Guard pages tell only which buffer was overrun, and the sanitizer tells the line.
    if (!launched && launched.error().kind == FailureKind::fault &&
        form_of(experiment_.language) == Form::mlir) {
      TRY(sanitize_unasked(program, request));
    }
    if (!launched && can_stop_at(launched.error())) {
      return Failed(
          debugging(program, request)
              .stop_at(launched.error(), kernel->report().stopped, request.options.sanitize));
    }
    run_.first_launch_time = TRY(launched);
    run_.launches = std::move(launches);
    Outputs outputs = TRY(kernel->read());
    // An instrumented kernel's time says nothing about the kernel.
    std::optional<Leftovers> leftovers;
    if (job_.measure && !request.options.sanitize && !request.options.profile) {
      leftovers = TRY(Leftovers::find(*kernel, request.arguments, outputs, variables));
    }
    TRY(sanitize_unasked(program, request));
    const Searches searches = TRY(examine(*kernel, outputs, request));
    if (experiment_.language == Language::mil && is_cpu(backend_.id()) &&
        may_have_overflowed(run_, request, outputs)) {
      add({find_overflow(program, backend_, request, events_)});
    }
    // While they are held, the device would have to copy them before the next launch.
    outputs = {};
    for (const auto& [index, search] : searches) {
      events_.progress({Stage::launching});
      run_.outputs[index].unwritten = TRY(search.finish(*kernel, request.arguments));
      events_.progress({Stage::checking});
    }
    TRY(check_handovers(*kernel, request));
    if (experiment_.reference && !run_.was_checked()) {
      return fail(experiment_.reference->location,
                  "no output of the reference has the name and the size of a buffer here");
    }
    if (std::ranges::any_of(run_.outputs, &Output::is_wrong)) run_.status = RunStatus::mismatch;
    if (run_.status == RunStatus::mismatch && launches_a_grid(experiment_.language)) {
      const std::string ptx = program.generate_ptx(backend_, request.options).value_or("");
      add({explain_mismatch(experiment_, request, run_, ptx)});
    }
    TRY(add_stated_work("operations", "Operations", "", experiment_.operations));
    TRY(add_stated_work("bytes", "Bytes moved", "B", experiment_.bytes_moved));
    settle_report();
    events_.checked(run_);
    for (Output& output : run_.outputs) output.data = output.expected = std::nullopt;

    if (!leftovers) return {};
    Status measured = measure_all(*kernel, request.arguments, *leftovers);
    if (!measured && can_stop_at(measured.error())) run_.report.stopped = kernel->report().stopped;
    return measured;
  }

  /// Only here are the counts summed by the user's lines and over all the launches.
  void note_worst_line() {
    const auto worst = worst_finding(ProfileLevels(run_.report.profile, experiment_.source).source);
    if (!worst) return;
    const Location place{worst->file.empty() ? experiment_.source : worst->file, {worst->line}};
    run_.report.diagnostics.push_back({place, Severity::note, worst->sentence});
  }

  Status measure_all(Kernel& kernel, std::span<const Argument> arguments,
                     const Leftovers& leftovers) {
    const MeasureOptions& options = *job_.measure;
    const std::size_t parts = options.each_launch ? run_.launches.size() : 0;
    double done = 0;
    const Heartbeat heartbeat = [&](double fraction) {
      events_.progress({Stage::measuring, (done + fraction) / static_cast<double>(parts + 1)});
    };
    heartbeat(0);
    run_.measurement = TRY(measure(kernel, arguments, leftovers, backend_, options, heartbeat));
    run_.measurement->work = {run_.fact("operations"), run_.fact("bytes")};
    for (std::size_t i = 0; i < parts; ++i) {
      ++done;
      run_.launches[i].measurement =
          TRY(measure_alone(kernel, i, arguments, backend_, options, heartbeat));
    }
    return {};
  }

  Status sanitize_unasked(SourceProgram& program, const CompileRequest& request) {
    if (run_.sanitized != Sanitized::no || !job_.sanitize_if_small || !is_cpu(backend_.id())) {
      return {};
    }
    auto outcome = sanitize_if_small(program, backend_, request, run_.fact("operations"));
    run_.sanitized = outcome ? outcome->sanitized : Sanitized::yes;
    settle_report();
    if (!outcome && can_stop_at(outcome.error()))
      return Failed(debugging(program, request).stop_at(outcome.error(), nullptr, true));
    Diagnostics warnings = TRY(std::move(outcome)).warnings;
    std::erase_if(warnings,
                  [&](const Diagnostic& one) { return is_among(run_.report.diagnostics, one); });
    add({std::move(warnings)});
    return {};
  }

  Result<Searches> examine(Kernel& kernel, const Outputs& outputs, const CompileRequest& request) {
    Searches searches;
    auto buffer = outputs.buffers.begin();
    for (std::size_t i = 0; i < request.arguments.size(); ++i) {
      const Argument& argument = request.arguments[i];
      const bool returned = argument.passing == Passing::buffer && buffer != outputs.buffers.end();
      if (!returned && !argument_specs_[i].expect && answer_for(argument.name) == nullptr) continue;
      const Tensor& before = argument.data;
      const Tensor after =
          returned ? TRY(buffer++->tensor.viewed_as(before.type(), before.shape())) : before;
      Output output = TRY(check(after, argument_specs_[i], false));
      output.written = as_chars(after.bytes()) != as_chars(before.bytes());
      if (returned && output.comparison &&
          argument_specs_[i].content->kind == ContentKind::unstated) {
        if (auto search = UnwrittenSearch::start(kernel, {argument.name, after})) {
          searches.emplace(run_.outputs.size(), std::move(*search));
        }
      }
      run_.outputs.push_back(std::move(output));
    }
    for (std::size_t i = 0; i < outputs.results.size(); ++i) {
      const bool declared = i < result_specs_.size();
      run_.outputs.push_back(
          TRY(check(outputs.results[i].tensor,
                    declared ? result_specs_[i] : ValueSpec{outputs.results[i].name},
                    declared && request.entry.results[i].any_sign)));
      if (declared)
        add_labels(run_.outputs.back(), outputs.results[i].tensor, request.entry.results[i]);
    }
    return searches;
  }

  /// Whether the answer rests on elements that one launch reads and no earlier one wrote.
  Status check_handovers(Kernel& kernel, const CompileRequest& request) {
    const auto spec_of = [&](const std::string& name) -> const ValueSpec& {
      return *std::ranges::find(argument_specs_, name, &ValueSpec::name);
    };
    const auto is_right = [&](const Outputs& outputs) -> Result<bool> {
      for (const auto& [name, data] : outputs.buffers) {
        if (TRY(check(data, spec_of(name), false)).is_wrong()) return false;
      }
      return true;
    };
    for (Output& output : run_.outputs) {
      if (!run_.was_checked() || std::ranges::any_of(run_.outputs, &Output::is_wrong)) break;
      const auto buffer = std::ranges::find(request.arguments, output.name, &Argument::name);
      if (request.launches.size() < 2 ||
          spec_of(output.name).content->kind != ContentKind::unstated)
        continue;
      events_.progress({Stage::launching});
      output.unwritten = TRY(find_read_unwritten(kernel, request, *buffer, is_right));
      events_.progress({Stage::checking});
    }
    return {};
  }

  const RightValues* answer_for(std::string_view name) const {
    if (!experiment_.reference) return nullptr;
    const auto& answers = experiment_.reference->answers;
    const auto found = std::ranges::find(answers, name, &RightValues::name);
    return found == answers.end() ? nullptr : &*found;
  }

  /// What the experiment itself expects comes before the reference.
  Result<Output> check(const Tensor& data, const ValueSpec& spec, bool any_sign) const {
    const RightValues* answer = spec.expect ? nullptr : answer_for(spec.name);
    const Elements elements = job_.keep_outputs ? Elements::kept : Elements::dropped;
    if (answer == nullptr) return examine_output(data, spec, expect_params_, any_sign, elements);
    return examine_against(data, spec, *experiment_.reference, *answer, any_sign, elements);
  }

  Status add_stated_work(const char* key, const char* label, const char* unit,
                         const std::optional<Expression>& stated) {
    if (!stated) return {};
    const double amount = to_double(TRY(evaluate(*stated, experiment_.params, Division::exact)));
    std::erase_if(run_.report.facts, [&](const Fact& fact) { return fact.key == key; });
    run_.report.facts.push_back({key, label, amount, unit, "from the experiment"});
    return {};
  }

  /// What the device says of a kernel replaces what the front end estimated.
  void add(Report report) {
    std::erase_if(run_.report.facts, [&](const Fact& old) {
      return std::ranges::count(report.facts, old.key, &Fact::key) > 0;
    });
    if (!job_.options.listings && !job_.options.mlir.trace_passes) report.listings.clear();
    run_.report.append(std::move(report));
  }

  void settle_report() {
    if (!substitution_) return;
    Diagnostics& all = run_.report.diagnostics;
    substitution_->restore_columns(std::span(all).subspan(settled_diagnostics_));
    settled_diagnostics_ = all.size();
  }

  const Job& job_;
  /// The job's, with what its program adds.
  Experiment experiment_;
  Backend& backend_;
  const ExecutionEvents& events_;
  std::optional<Substitution> substitution_;
  std::size_t settled_diagnostics_ = 0;
  std::vector<ValueSpec> argument_specs_;
  std::vector<ValueSpec> result_specs_;
  Params expect_params_;
  Run run_;
};

}  // namespace

Run execute(const Job& job, Backend& backend, const ExecutionEvents& events) {
  return Execution(job, backend, events).perform();
}

}  // namespace wattlab::lab
