#include "core/lab/reference/references.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/backend/devices.h"
#include "core/experiment/inputs.h"
#include "core/experiment/resolve.h"
#include "core/lab/param_use.h"
#include "core/lab/reference/python.h"
#include "core/record/verdict.h"
#include "core/runner/wire.h"
#include "core/tensor/npy.h"

namespace wattlab::lab {
namespace {

constexpr std::uintmax_t most_kept_bytes = std::uintmax_t{2} << 30;

std::string_view root_of(std::string_view name) { return name.substr(0, name.find('.')); }

/// The first of each name, since a number may be passed more than once.
std::vector<OfferedValue> values_of(const Inputs& inputs) {
  std::vector<OfferedValue> values;
  std::set<std::string_view> seen;
  for (std::size_t i = 0; i < inputs.specs.size(); ++i) {
    const Argument& argument = inputs.request.arguments[i];
    if (!inputs.specs[i].fields.empty() || !seen.insert(argument.name).second) continue;
    values.push_back({argument.name, argument.data, argument.passing == Passing::scalar});
  }
  for (const auto& [name, data] : inputs.members)
    values.push_back({name, data, data.shape().empty()});
  return values;
}

std::string identity_of(const OfferedValue& value) {
  return fmt::format("{} {} {}\n", value.name, format_type(value.data.type(), value.data.shape()),
                     hash_of_bytes(as_chars(value.data.bytes())));
}

std::string identity_of(const Params& params) {
  std::string text;
  for (const auto& [name, value] : params)
    text += fmt::format("{}={}:{}\n", name, value.index(), to_string(value));
  return text;
}

std::string identity_of(std::span<const JobFile> files) {
  std::string text;
  for (const JobFile& file : files) text += fmt::format("{} {}\n", file.path, file.hash);
  return text;
}

/// The buffers and results, which are what a reference may answer for.
std::vector<std::string> outputs_of(const Inputs& inputs) {
  std::vector<std::string> names;
  for (const Argument& argument : inputs.request.arguments) {
    if (argument.passing == Passing::buffer) names.push_back(argument.name);
  }
  for (const ValueSpec& result : inputs.results) names.push_back(result.name);
  return names;
}

Result<Inputs> inputs_of(const Job& job, const std::stop_token& stop, const Perform& there) {
  Job question = job;
  question.task = Task::describe;
  question.keep_outputs = true;
  std::vector<Output> streams;
  const Run told =
      there(question, {.checked = [&](const Run& run) { streams = run.outputs; }}, stop);
  if (told.status != RunStatus::ok) return Failed(failure_of(told));
  const auto unpack = [&](const std::string& name) -> Result<Tensor> {
    const auto found = std::ranges::find(streams, name, &Output::name);
    if (found == streams.end() || !found->data) return fail("there is no stream named {}", name);
    return *found->data;
  };
  // The grid may name a constant of an autotune list.
  Params& params = question.experiment.params;
  for (const Params& one : told.configurations) params.insert(one.begin(), one.end());
  return at(job.experiment.location(),
            make_inputs(question.experiment, {told.entries, told.default_entry, {}, told.variables},
                        unpack));
}

/// Whether a parameter shapes the launch and no argument, as the size of a tile does. The other
/// kernel has its own value of such a one.
bool only_tunes(const Experiment& own, std::string_view name) {
  const auto is_used_in = [&](Experiment part) {
    return uses_param({.experiment = std::move(part), .text = ""}, name);
  };
  Experiment shape{.entry = own.entry,
                   .grid = own.grid,
                   .block = own.block,
                   .shared_bytes = own.shared_bytes,
                   .launches = own.launches,
                   .cluster = own.cluster};
  Experiment values{.arguments = own.arguments, .globals = own.globals};
  for (LaunchSpec& launch : shape.launches) {
    values.launches.push_back({.arguments = std::exchange(launch.arguments, std::nullopt)});
  }
  return is_used_in(std::move(shape)) && !is_used_in(std::move(values));
}

/// A bare source is launched as the experiment's top level says, whichever variant is checked.
Experiment launched_like(Experiment bare, const Experiment& own, const Inputs& inputs) {
  Experiment top = own.variant.empty() ? own : load_experiment(own.path).value_or(own);
  if (top.grid.empty() && top.block.empty()) choose_first_variant(top);
  bare.arguments = own.arguments.empty() ? inputs.specs : own.arguments;
  bare.globals = own.globals;
  bare.results = own.results;
  bare.grid = top.grid;
  bare.block = top.block;
  bare.cluster = top.cluster;
  bare.shared_bytes = top.shared_bytes;
  bare.cuda = own.cuda;
  bare.params = top.params;
  bare.params.insert(own.params.begin(), own.params.end());
  // As a variant, it may take fewer arguments than there are.
  if (!own.variant.empty() || !own.launches.empty()) bare.variant = "reference";
  return bare;
}

/// The other kernel's experiment, with the job's values of the parameters that it has.
Result<Experiment> load_kernel(const Job& job, const Inputs& inputs) {
  const Experiment& own = job.experiment;
  const Reference& reference = own.reference.value();
  std::error_code error;
  if (!fs::exists(reference.path, error)) {
    return fail(reference.location, "{}: cannot read the file: there is none", reference.path);
  }
  if (own.variant.empty() && fs::equivalent(reference.path, own.path, error)) {
    return fail(reference.location, "an experiment cannot be its own reference");
  }
  Experiment other = TRY(load_experiment(reference.path));
  if (other.path.empty()) other = launched_like(std::move(other), own, inputs);
  for (auto& [name, value] : other.params) {
    if (own.params.contains(name) && !only_tunes(own, name)) value = own.params.at(name);
  }
  choose_first_variant(other);
  other.reference.reset();
  other.timeout = std::max(other.timeout, own.timeout);
  for (ValueSpec& result : other.results) result.expect.reset();
  return other;
}

/// Visits each value of the other experiment that is not a struct, with its full name.
Status for_each_value(std::vector<ValueSpec>& specs, const std::string& prefix,
                      const std::function<Status(ValueSpec&, const std::string&)>& visit) {
  for (ValueSpec& spec : specs) {
    TRY(spec.fields.empty() ? visit(spec, prefix + spec.name)
                            : for_each_value(spec.fields, prefix + spec.name + '.', visit));
  }
  return {};
}

/// Gives an argument that has no name its parameter's, and makes those that are not written down.
/// A bare source keeps only the variables that it declares.
Status name_arguments(Experiment& other, const std::stop_token& stop, const Perform& here,
                      const std::string& device) {
  const bool all_named = std::ranges::count(other.arguments, "", &ValueSpec::name) == 0;
  const bool lacks_names = (!all_named || other.arguments.empty()) && other.launches.empty();
  const bool borrows_variables = other.path.empty() && !other.globals.empty();
  if (!lacks_names && !borrows_variables) return {};
  const Run told = here({.task = Task::describe, .experiment = other, .device = device}, {}, stop);
  if (told.status != RunStatus::ok) return Failed(failure_of(told));
  std::erase_if(other.globals, [&](const ValueSpec& spec) {
    return borrows_variables &&
           std::ranges::count(told.variables, spec.name, &VariableDeclaration::name) == 0;
  });
  if (!lacks_names) return {};
  other.arguments =
      TRY(match_arguments(other, TRY(choose_entry(other, {told.entries, told.default_entry}))));
  return {};
}

}  // namespace

struct References::Answers {
  explicit Answers(fs::path place) : folder(std::move(place)) {}
  Answers(const Answers&) = delete;
  Answers& operator=(const Answers&) = delete;
  ~Answers() {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
  }

  fs::path folder;
  /// Of the inputs, and of each job that is known to have those inputs.
  std::set<std::string> keys;
  std::vector<RightValues> values;
  std::vector<JobFile> files;
  std::uintmax_t bytes = 0;
  /// Shown with the run that made them.
  std::string printed;
};

/// What is known of a Python function from its latest call.
struct References::Script {
  std::optional<std::vector<std::string>> names;
  std::vector<JobFile> files;
};

References::References(Perform here) : here_(std::move(here)) {}
References::~References() = default;

bool References::is_needed_by(const Job& job) {
  const std::optional<Reference>& reference = job.experiment.reference;
  return job.task == Task::run && reference && reference->answers.empty();
}

Run References::perform(Job job, const JobEvents& events, const std::stop_token& stop,
                        const Perform& there) {
  const Instant started = Clock::now();
  if (events.progress) events.progress({Stage::reference});
  job = resolve(std::move(job));
  std::unique_lock lock(mutex_);
  const Found found = find(job, stop, there);
  const std::string printed = found ? std::exchange((*found)->printed, {}) : "";
  lock.unlock();
  if (!found) {
    Run refusal = failed_run(found.error());
    label(refusal, job, started);
    return refusal;
  }
  job.experiment.reference->answers = (*found)->values;
  std::ranges::copy((*found)->files, std::back_inserter(job.files));
  std::ranges::sort(job.files, {}, &JobFile::path);
  Run run = there(job, events, stop);
  run.printed.insert(0, printed);
  return run;
}

References::Found References::find(const Job& job, const std::stop_token& stop,
                                   const Perform& there) {
  const Reference& reference = job.experiment.reference.value();
  std::unique_ptr<Script>& script = scripts_[reference.path + ':' + reference.function];
  if (script && !changed_files(script->files).empty()) script.reset();

  // The same job again, as in the rounds of a comparison, need not even make its inputs.
  const auto job_key = [&] {
    return hash_of_bytes(
        encode(Job{.experiment = job.experiment, .text = job.text, .files = job.files}) +
        (script ? identity_of(script->files) : ""));
  };
  if (auto known = recall(job_key())) return known;

  const Inputs inputs = TRY(inputs_of(job, stop, there));
  auto answers = TRY(reference.function.empty() ? ask_kernel(job, inputs, stop)
                                                : ask_python(job, inputs, stop));
  const std::vector<std::string> outputs = outputs_of(inputs);
  const auto is_output = [&](const RightValues& answer) {
    return std::ranges::count(outputs, answer.name) > 0;
  };
  const auto stray = std::ranges::find_if_not(answers->values, is_output);
  // Another kernel may have scratch buffers of its own.
  if (reference.function.empty() ? std::ranges::none_of(answers->values, is_output)
                                 : stray != answers->values.end()) {
    return fail(reference.location, "the reference {}, but the buffers and results here are {}",
                answers->values.empty() ? "writes nothing" : "gives " + stray->name,
                fmt::join(outputs, ", "));
  }
  answers->keys.insert(job_key());
  return answers;
}

References::Found References::ask_python(const Job& job, const Inputs& inputs,
                                         const std::stop_token& stop) {
  const Reference& reference = job.experiment.reference.value();
  const std::string title = reference.path + ':' + reference.function;
  std::unique_ptr<Script>& script = scripts_[title];
  PythonCall call{reference, values_of(inputs), job.experiment.params, {}, job.launch_timeout()};
  std::set<std::string> offered;
  for (const OfferedValue& value : call.values)
    call.params.erase(*offered.emplace(root_of(value.name)).first);
  for (const auto& [name, value] : call.params) offered.insert(name);
  call.offered.assign(offered.begin(), offered.end());

  const auto narrow_and_identify = [&] {
    const auto is_unwanted = [&](std::string_view name) {
      return script->names && std::ranges::count(*script->names, root_of(name)) == 0;
    };
    std::erase_if(call.values, [&](const OfferedValue& value) { return is_unwanted(value.name); });
    std::erase_if(call.params, [&](const auto& param) { return is_unwanted(param.first); });
    std::ranges::sort(call.values, {}, &OfferedValue::name);
    std::string key = identity_of(call.params);
    for (const OfferedValue& value : call.values) key += identity_of(value);
    return title + key;
  };
  std::string key = script ? narrow_and_identify() : "";
  if (auto known = script ? recall(key + identity_of(script->files)) : nullptr) return known;

  auto answers = TRY(begin_answers());
  PythonReply reply = TRY(call_python(call, answers->folder, stop));
  if (!script) script = std::make_unique<Script>(Script{std::move(reply.names)});
  for (const std::string& path : reply.files) {
    if (std::ranges::count(script->files, path, &JobFile::path) > 0) continue;
    script->files.push_back(pin_file(path, FileRole::reference));
  }
  if (key.empty()) key = narrow_and_identify();
  answers->printed = std::move(reply.printed);
  return keep(std::move(answers), key + identity_of(script->files), std::move(reply.answers));
}

References::Found References::ask_kernel(const Job& job, const Inputs& inputs,
                                         const std::stop_token& stop) {
  const Reference& reference = job.experiment.reference.value();
  const auto in_the_reference = [&](Failure failure) {
    if (failure.kind == FailureKind::fault) failure.kind = FailureKind::bad_input;
    failure.diagnostics.push_back({reference.location, Severity::note, "this is in the reference"});
    return Failed(std::move(failure));
  };
  Job other{.experiment = TRY(load_kernel(job, inputs)),
            .device = is_cpu(without_host(job.device)) ? cpu_device : "",
            .measure = std::nullopt,
            .keep_outputs = true};
  if (Status named = name_arguments(other.experiment, stop, here_, other.device); !named)
    return in_the_reference(named.error());

  auto answers = TRY(begin_answers());
  const std::vector<OfferedValue> values = values_of(inputs);
  std::string key = identity_of(resolve(other).files) + format_experiment(other.experiment, {});
  std::vector<std::pair<fs::path, Tensor>> files;
  const auto share = [&](ValueSpec& spec, const std::string& name) -> Status {
    spec.expect.reset();
    const auto own = std::ranges::find(inputs.specs, name, &ValueSpec::name);
    const auto value = std::ranges::find(values, name, &OfferedValue::name);
    // Outputs and scratch buffers keep their own sizes, and have to be written.
    const bool is_input = value != values.end() && (own == inputs.specs.end() ||
                                                    own->content->kind != ContentKind::unstated);
    if (value == values.end() && spec.content->kind == ContentKind::random) {
      return fail(spec.location,
                  "the reference fills {} at random, so its answer is for other inputs; give it "
                  "the name that it has in {}",
                  name, job.experiment.location().file);
    }
    if (!is_input) return {};
    key += identity_of(*value);
    if (value->is_scalar) {
      spec.content =
          Content{ContentKind::scalar, {{wattlab::to_string(value->data.at(0)), spec.location}}};
    } else {
      files.emplace_back(answers->folder / fmt::format("input{}.npy", files.size()), value->data);
      spec.content =
          Content{.kind = ContentKind::file, .text = files.back().first, .location = spec.location};
      if (!spec.type && !numpy_has(value->data.type())) spec.type = value->data.type();
    }
    return {};
  };
  TRY(for_each_value(other.experiment.arguments, "", share));
  TRY(for_each_value(other.experiment.globals, "", share));
  if (auto known = recall(key)) return known;

  for (const auto& [file, data] : files) TRY(write_npy(file, data));
  const Run run = here_(other, {}, stop);
  std::error_code ignored;
  for (const auto& [file, data] : files) fs::remove(file, ignored);
  if (run.status != RunStatus::ok) return in_the_reference(failure_of(run));
  const bool writes_nothing = std::ranges::none_of(run.outputs, &Output::written);
  std::vector<RightValues> written;
  for (const Output& output : run.outputs) {
    const auto own = std::ranges::find(inputs.specs, output.name, &ValueSpec::name);
    const bool is_blank = own != inputs.specs.end() && own->content->kind == ContentKind::unstated;
    // A flag that stays 0 is an answer. An input that stays as it is may serve this kernel as
    // scratch.
    const bool stays_zero =
        output.data && own != inputs.specs.end() &&
        as_chars(output.data->bytes()).find_first_not_of('\0') == std::string_view::npos;
    if (!output.data || !(output.written || is_blank || stays_zero || writes_nothing)) continue;
    written.push_back({output.name, answers->folder / fmt::format("answer{}.npy", written.size())});
    TRY(write_npy(written.back().path, numpy_has(output.data->type())
                                           ? *output.data
                                           : TRY(output.data->converted_to(ElementType::f32))));
  }
  return keep(std::move(answers), std::move(key), std::move(written));
}

std::shared_ptr<References::Answers> References::recall(const std::string& key) {
  const auto found =
      std::ranges::find_if(kept_, [&](const auto& one) { return one->keys.contains(key); });
  if (found == kept_.end()) return nullptr;
  kept_.splice(kept_.begin(), kept_, found);
  return kept_.front();
}

References::Found References::begin_answers() {
  if (!folder_) folder_.emplace(TRY(TemporaryFolder::create()));
  auto answers = std::make_shared<Answers>(folder_->path() / std::to_string(++made_));
  std::error_code error;
  fs::create_directory(answers->folder, error);
  if (error) return fail(Location{answers->folder}, "cannot make the folder: {}", error.message());
  return answers;
}

References::Found References::keep(std::shared_ptr<Answers> answers, std::string key,
                                   std::vector<RightValues> values) {
  answers->keys.insert(std::move(key));
  answers->values = std::move(values);
  for (const RightValues& each : answers->values) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(each.path, error);
    answers->bytes += error ? 0 : size;
    answers->files.push_back(pin_file(each.path, FileRole::data));
  }
  kept_.push_front(answers);
  std::uintmax_t total = 0;
  kept_.remove_if(
      [&](const auto& one) { return (total += one->bytes) > most_kept_bytes && one != answers; });
  return answers;
}

}  // namespace wattlab::lab
