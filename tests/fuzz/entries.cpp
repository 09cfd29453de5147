#include "tests/fuzz/entries.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/experiment/arguments.h"
#include "core/experiment/content.h"
#include "core/experiment/experiment.h"
#include "core/experiment/substitution.h"
#include "core/lab/remote/duplex.h"
#include "core/lab/remote/messages.h"
#include "core/language/ptx/signature.h"
#include "core/mil/analysis/check.h"
#include "core/mil/analysis/cost.h"
#include "core/mil/analysis/graph.h"
#include "core/mil/analysis/histogram.h"
#include "core/mil/analysis/shapes.h"
#include "core/mil/ane/rules.h"
#include "core/mil/package/decode.h"
#include "core/mil/package/manifest.h"
#include "core/mil/package/zip.h"
#include "core/mil/print.h"
#include "core/mil/read.h"
#include "core/mil/weights.h"
#include "core/ptx/assist.h"
#include "core/ptx/check.h"
#include "core/ptx/parse.h"
#include "core/ptx/print.h"
#include "core/record/describe.h"
#include "core/record/run_json.h"
#include "core/record/run_text.h"
#include "core/runner/answer.h"
#include "core/runner/wire.h"
#include "core/session/export/writers.h"
#include "core/session/import/import.h"
#include "core/tensor/npy.h"

namespace wattlab::fuzz {
namespace {

template <typename T>
void discard(const T& /*unused*/) {}

std::span<const std::byte> bytes_of(std::string_view input) {
  return std::as_bytes(std::span(input));
}

/// The number at `offset`, as if zeros followed the input.
template <typename T>
T number_at(std::string_view input, std::size_t offset) {
  T number{};
  if (offset + sizeof number <= input.size()) std::memcpy(&number, &input[offset], sizeof number);
  return number;
}

void show(const Diagnostics& diagnostics, const Source& source) {
  for (const Diagnostic& diagnostic : diagnostics) {
    discard(quote_line(source.text, diagnostic.location.position));
  }
}

Failed unreadable(std::string_view printed, const Failure& failure) {
  return fail("what was printed is refused:\n{}\n{}", printed, failure.text());
}

Status feed_ptx(std::string_view input) {
  const auto source = decode_source("input.ptx", std::string(input));
  if (!source) return {};
  // The editor's help is asked about one input in eight, since each question parses again.
  if (const std::size_t hash = std::hash<std::string_view>()(input); hash % 8 == 0) {
    const std::size_t cursor = hash / 8 % (source->text.size() + 1);
    discard(ptx::complete(source->text, cursor));
    discard(ptx::hover(source->text, cursor));
  }
  const auto checked = ptx::parse_and_check(*source);
  show(checked ? checked->warnings : checked.error().diagnostics, *source);
  if (!checked) return {};
  for (const auto& function : checked->module->functions) {
    if (function.is_entry) discard(lab::signature_of(*checked->module, function));
  }
  const std::string printed = ptx::print(*checked->module);
  const auto again = ptx::parse_and_check({"printed.ptx", printed});
  if (!again) return unreadable(printed, again.error());
  if (ptx::print(*again->module) != printed) return fail("printing changes it:\n{}", printed);
  return {};
}

void analyse(const mil::Program& program, const mil::Function& function) {
  discard(mil::signature_of(program, function));
  discard(mil::ane_diagnostics(program, function));
  const auto fixed = mil::with_fixed_shapes(program, function, {});
  discard(mil::cost_facts(fixed ? *fixed : function));
  const mil::Scope scope(function);
  for (const mil::GraphNode& node : mil::build_graph(function).nodes) {
    for (const mil::FoldedConstant& constant : node.constants) {
      if (constant.type == nullptr || constant.type->stored_bytes().value_or(0) > 4096) continue;
      const auto weights = mil::weights_of(program, function, scope, *constant.operand);
      if (weights) discard(mil::histogram_of(weights->values));
    }
  }
}

Status feed_mil(std::string_view input) {
  const auto program = decode_source("input.mil", std::string(input)).and_then(mil::parse_program);
  if (!program) return {};
  show(mil::check_program(*program, Severity::warning), program->source);
  // The panel draws a model that has errors too.
  for (const mil::Function& function : program->functions) analyse(*program, function);
  const std::string printed = mil::print_program(*program);
  const auto again = mil::parse_program({"printed.mil", printed});
  return again ? Status() : unreadable(printed, again.error());
}

/// The unread header of a weights file says here what the program declares: the type at byte 8,
/// the offset at 16, less 64, and two dimensions at 24 and 32.
void feed_blob(std::string_view input) {
  constexpr int types = static_cast<int>(mil::DataType::uint64) + 1;
  const mil::Value value{
      .type = {.element = static_cast<mil::DataType>(number_at<std::uint8_t>(input, 8) % types),
               .shape = {number_at<std::int64_t>(input, 24), number_at<std::int64_t>(input, 32)}},
      .blob = mil::BlobReference{"weights.bin", number_at<std::uint64_t>(input, 16) + 64}};
  mil::Program program;
  program.weight_files.emplace(value.blob->path, MappedFile{bytes_of(input)});
  if (const auto data = mil::constant_data(program, value)) discard(mil::histogram_of(*data));
}

Status feed_weights(std::string_view input) {
  feed_blob(input);
  if (auto decoded = mil::decode_model(bytes_of(input))) {
    if (auto program = mil::parse_program({"input.mlmodel", mil::print_program(*decoded)})) {
      program->weight_files = std::move(decoded->weight_files);
      discard(mil::check_program(*program, Severity::warning));
    }
  }
  return {};
}

Status feed_package(std::string_view input) {
  constexpr std::size_t largest_file = 1 << 20;
  if (const auto source = decode_source("Manifest.json", std::string(input))) {
    discard(mil::root_model_in(*source));
  }
  const auto zip = mil::Zip::open("input.zip", MappedFile{bytes_of(input)});
  if (!zip) return {};
  for (const auto& [path, entry] : zip->files()) {
    if (*path.begin() != "input.zip") return fail("{} lies outside the zip", path.string());
    const auto file = zip->read(path, largest_file);
    if (file && file->bytes.size() != entry.size) return fail("{} has another size", path.string());
  }
  return {};
}

Status feed_npy(std::string_view input) {
  const auto tensor = decode_npy(bytes_of(input));
  if (!tensor) return {};
  if (tensor->bytes().size() > input.size()) return fail("the array is larger than its file");
  discard(tensor->converted_to(ElementType::i32));
  discard(coordinates(tensor->shape(), 0));
  return {};
}

void make_values(const lab::ValueSpec& spec, const lab::Params& params) {
  const ElementType type = spec.type.value_or(ElementType::f32);
  const auto shape = lab::evaluate_shape(spec.shape.value_or(lab::Expressions{}), params);
  if (!shape || byte_size(type, *shape).value_or(0) > 4096) return;
  for (const auto& content : {spec.content, spec.expect}) {
    if (!content || content->kind == lab::ContentKind::stream) continue;
    if (content->kind == lab::ContentKind::file) {
      discard(lab::substitute(content->text, content->location, params));
    } else if (content->kind == lab::ContentKind::bytes) {
      discard(lab::decode_hex(*content));
    } else {
      discard(lab::generate(*content, type, *shape, params, 1));
    }
  }
}

void feed_substitution(const Source& source) {
  const lab::Params params{{"n", std::int64_t{1000}}, {"x", 0.5}, {"on", true}, {"name", "a\nb"}};
  const auto replaced = lab::Substitution::apply(source, params);
  if (!replaced) return;
  Diagnostics diagnostics{{source.at({1, 20})}};
  replaced->restore_columns(diagnostics);
}

Status feed_experiment(std::string_view input) {
  const auto source = decode_source("input.toml", std::string(input));
  if (!source) return {};
  feed_substitution(*source);
  const auto experiment = lab::parse_experiment(*source);
  if (!experiment) {
    show(experiment.error().diagnostics, *source);
    return {};
  }
  discard(lab::evaluate_launch_shape(*experiment));
  for (const lab::Expression& constraint : experiment->constraints) {
    discard(lab::evaluate(constraint, experiment->params, lab::Division::exact));
  }
  for (const lab::ValueSpec& spec : experiment->arguments) make_values(spec, experiment->params);
  for (const lab::ValueSpec& spec : experiment->results) make_values(spec, experiment->params);
  const std::string printed = lab::format_experiment(*experiment, {});
  const auto again = lab::parse_experiment({"printed.toml", printed});
  return again ? Status() : unreadable(printed, again.error());
}

Status feed_logs(std::string_view input) {
  const auto source = decode_source("input.csv", std::string(input));
  if (!source) return {};
  // The input's length chooses what the user is taken to have said.
  session::ImportOptions options{.utc_offset = Seconds(0)};
  if (input.size() % 8 == 0) options.columns = "timestamp,index,power.draw";
  if (input.size() % 8 == 1) options = {.interval = Seconds(1), .gpus = 2};
  if (input.size() % 8 == 2) options.date_order = session::DateOrder::day_first;
  if (input.size() % 8 == 3) options.decimal_mark = session::DecimalMark::comma;
  const auto imported = session::import_log(*source, options);
  show(imported ? imported->diagnostics : imported.error().diagnostics, *source);
  if (!imported) return {};
  using namespace session::exporting;
  const std::array writers{samples_csv, records_json, trace_json};
  discard(writers[input.size() % writers.size()](imported->session));
  return {};
}

void show(const Result<lab::Run>& run) {
  if (!run) return;
  discard(lab::dump_json(lab::public_json(*run)));
  discard(lab::describe(lab::assess(*run)));
  discard(lab::run_title(*run));
  for (const lab::Output& output : run->outputs) discard(lab::describe_check(output));
  for (const Fact& fact : run->report.facts) discard(lab::format_fact(fact));
  if (run->measurement) discard(lab::describe_figures(*run));
}

void feed_runner_stream(std::string_view input) {
  lab::FrameReader reader;
  lab::Answer answer(lab::Sender::runner);
  constexpr std::size_t bytes_in_a_read = 61;
  for (std::size_t at = 0; at < input.size(); at += bytes_in_a_read) {
    reader.buffer() += input.substr(at, bytes_in_a_read);
    auto frame = reader.next();
    for (; frame && *frame; frame = reader.next()) {
      const auto& [kind, payload] = **frame;
      if (kind == lab::FrameKind::progress) discard(lab::decode_progress(payload));
      if (kind == lab::FrameKind::tensor) discard(answer.add_tensor(payload));
      if (kind == lab::FrameKind::checked) show(answer.read_run(payload));
    }
    if (!frame) return;
  }
}

void feed_link_stream(std::string_view input) {
  lab::MessageReader reader;
  reader.buffer() = input;
  while (reader.next().value_or(std::nullopt)) {
  }
}

template <auto decode>
void feed_body(std::string_view body) {
  discard(decode(body));
}

/// The first byte says what the rest is: a stream of frames, or the payload of one.
Status feed_frames(std::string_view input) {
  static constexpr auto readers = std::to_array<void (*)(std::string_view)>({
      feed_runner_stream,
      feed_link_stream,
      [](std::string_view body) { show(lab::decode_run(body, lab::Sender::runner)); },
      [](std::string_view body) { show(lab::decode_run(body, lab::Sender::other_machine)); },
      feed_body<lab::decode_job>,
      feed_body<lab::decode_progress>,
      feed_body<lab::decode_peer>,
      feed_body<lab::decode_clock>,
      feed_body<lab::decode_devices>,
      feed_body<lab::decode_survey>,
      feed_body<lab::decode_command_answer>,
      feed_body<lab::decode_refusal>,
      feed_body<lab::decode_sample_request>,
      feed_body<lab::decode_command_request>,
  });
  if (!input.empty()) readers[number_at<std::uint8_t>(input, 0) % readers.size()](input.substr(1));
  return {};
}

constexpr std::array table{
    Entry{"ptx", feed_ptx},         Entry{"mil", feed_mil},
    Entry{"weights", feed_weights}, Entry{"package", feed_package},
    Entry{"npy", feed_npy},         Entry{"experiment", feed_experiment},
    Entry{"logs", feed_logs},       Entry{"frames", feed_frames},
};

}  // namespace

std::span<const Entry> entries() { return table; }

}  // namespace wattlab::fuzz
