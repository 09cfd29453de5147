#include "core/mil/read.h"

#include "core/mil/package/decode.h"
#include "core/mil/package/description.h"
#include "core/mil/package/stored_model.h"
#include "core/mil/pipeline.h"
#include "core/mil/print.h"
#include "core/mil/weights.h"

namespace wattlab::mil {
namespace {

Result<Function> read_compiled_stage(const StoredModel& model, const std::string& name) {
  const fs::path folder = model.path / name;
  if (!model.has(folder / "model.mil")) {
    return at({folder.string(), {}}, Result<Function>(not_a_program("this stage of the pipeline")));
  }
  Source source = TRY(model.read_text(folder / "model.mil"));
  if (model.has(folder / "weights")) {
    constexpr std::string_view mark = "\"@model_path/";
    std::string moved;
    std::string_view rest = source.text;
    for (std::size_t at = 0; (at = rest.find(mark)) != rest.npos;) {
      moved += fmt::format("{}{}{}/", rest.substr(0, at), mark, name);
      rest.remove_prefix(at + mark.size());
    }
    source.text = moved.append(rest);
  }
  Function function = std::move(TRY(parse_program(std::move(source))).functions.front());
  function.name = name;
  return function;
}

/// A compiled pipeline has a folder for each stage.
Result<std::string> print_compiled_pipeline(const StoredModel& model,
                                            const wire::Interface& interface) {
  Program program{.version = "1.3"};
  for (std::string name = "model0"; model.has(model.path / name);
       name = fmt::format("model{}", program.functions.size())) {
    program.functions.push_back(TRY(read_compiled_stage(model, name)));
  }
  std::vector<std::string> outputs;
  for (const wire::Feature& output : interface.outputs()) outputs.push_back(output.name());
  program.attributes = pipeline_attributes(program.functions, std::move(outputs));
  return print_program(program);
}

Result<Program> read_compiled(const StoredModel& model, Source source) {
  const fs::path text = model.path / "model.mil";
  const wire::Interface interface = parse_compiled_metadata(
      model.read_text(model.path / "metadata.json").value_or(Source()).text);
  const bool is_pipeline = !model.has(text) && model.has(model.path / "model0");
  if (!model.zip && !is_pipeline) source.path = text.string();
  if (source.text.empty() && !is_pipeline && !model.has(text) && model.has(model.path)) {
    return at({model.path.string(), {}}, Result<Program>(not_a_program("this model")));
  }
  if (source.text.empty()) {
    source.text = is_pipeline ? TRY(print_compiled_pipeline(model, interface))
                              : TRY(model.read_text(text)).text;
  }
  Program program = TRY(parse_program(std::move(source)));
  note_inputs(interface.inputs(), "main", program.input_descriptions);
  return program;
}

/// The program is printed and read back, which gives it positions and checks its names.
Result<Program> read_protobuf(const StoredModel& model, Source source) {
  const MappedFile mapped = TRY(model.map(model.path));
  Program decoded = TRY(at({model.path.string(), {}}, decode_model(mapped.bytes)));
  if (source.text.empty()) source.text = print_program(decoded);
  decoded.functions = {};
  Program program = TRY(parse_program(std::move(source)));
  program.default_function = std::move(decoded.default_function);
  program.input_descriptions = std::move(decoded.input_descriptions);
  program.weight_files = std::move(decoded.weight_files);
  return program;
}

Result<Program> read_program(const StoredModel& model, Source source) {
  if (model.form == StoredModel::Form::compiled) return read_compiled(model, std::move(source));
  if (model.form == StoredModel::Form::protobuf) return read_protobuf(model, std::move(source));
  return parse_program(source.text.empty() ? TRY(read_source(model.path)) : std::move(source));
}

}  // namespace

Result<Program> read_model(Source source) {
  const StoredModel model = TRY(StoredModel::find(source.path));
  Program program = TRY(read_program(model, std::move(source)));
  open_weight_files(program, model);
  TRY(join_pipeline(program));
  return program;
}

}  // namespace wattlab::mil
