#include "core/mil/write.h"

#include <unistd.h>

#include <algorithm>

#include "core/mil/ane/spelling.h"
#include "core/mil/package/description.h"
#include "core/mil/package/encode.h"
#include "core/mil/package/manifest.h"
#include "core/mil/package/stored_model.h"
#include "core/mil/pipeline.h"
#include "core/mil/print.h"

namespace wattlab::mil {
namespace {

/// The version of the format that iOS 18 brought, with states and several functions.
constexpr int version_with_functions = 9;

Status read_original(const StoredModel& stored, wire::Model& model) {
  if (stored.form == StoredModel::Form::protobuf) {
    return at({stored.path.string(), {}},
              parse_specification(TRY(stored.map(stored.path)).bytes, model));
  }
  if (stored.form != StoredModel::Form::compiled) return {};
  if (const auto metadata = stored.read_text(stored.path / "metadata.json")) {
    *model.mutable_interface() = parse_compiled_metadata(metadata->text);
  }
  return {};
}

Result<Overlays> overlays_of(const StoredModel& stored) {
  Overlays overlays;
  // What lies beside a lone .mlmodel is not part of it.
  if (stored.folder().filename() != fs::path(usual_root_model).parent_path().filename()) {
    return overlays;
  }
  for (const auto& [name, description] : overlay_kinds) {
    const fs::path file = stored.folder() / name;
    if (!stored.has(file)) continue;
    TRY(stored.check_link(file));
    overlays[name] = TRY(stored.read_text(file)).text;
  }
  return overlays;
}

void require_version(int version, wire::Model& model) {
  model.set_specification_version(std::max(version, model.specification_version()));
}

Status put_program(std::span<const Function* const> functions, Encoder& encoder,
                   wire::Model& model) {
  wire::Program& program = *model.mutable_program();
  program.set_version(1);
  program.clear_functions();
  for (const Function* function : functions) {
    wire::Program::NamedFunction& entry = *program.add_functions();
    entry.set_name(function->name);
    Function complete = *function;
    state_names_and_defaults(complete);
    TRY(encoder.encode(complete, *entry.mutable_function()));
    require_version(opset_number(*function) + 1, model);
  }
  TRY(describe_functions(functions, *model.mutable_interface()));
  if (!model.interface().functions().empty()) require_version(version_with_functions, model);
  return {};
}

bool is_unedited_suppression(const WireStage& stage, const Function& function) {
  if (!stage.model->has_suppression()) return false;
  InputDescriptions ignored;
  const Result<Function> original = suppression_function(stage, ignored);
  return original &&
         print_program({.functions = {*original}}) == print_program({.functions = {function}});
}

Status put_pipeline(const Program& program, Encoder& encoder, wire::Model& model) {
  if (!std::ranges::equal(stages_of(model), program.stages, {}, &WireStage::name)) {
    model.mutable_pipeline()->Clear();
    for (const std::string& name : program.stages) {
      model.mutable_pipeline()->add_names(name);
      // What is said of the whole's inputs is true of the stage that takes them.
      wire::Interface& interface = *model.mutable_pipeline()->add_stages()->mutable_interface();
      *interface.mutable_inputs() = model.interface().inputs();
    }
  }
  for (const WireStage& stage : stages_of(model)) {
    Function function = *program.function(stage.name);
    if (is_unedited_suppression(stage, function)) continue;
    function.name = "main";
    TRY(put_program(std::array<const Function*, 1>{&function}, encoder, *stage.model));
    require_version(stage.model->specification_version(), model);
  }
  return describe_functions(std::array{program.function(whole_pipeline)},
                            *model.mutable_interface());
}

Status write_files(const wire::Model& model, const Encoder& encoder, const Overlays& overlays,
                   const fs::path& package) {
  const fs::path root = package / usual_root_model;
  const bool has_weights = !encoder.weight_files().empty();
  std::error_code error;
  fs::create_directories(has_weights ? root.parent_path() / "weights" : root.parent_path(), error);
  if (error) return fail("{}", error.message());
  std::string bytes;
  if (!model.SerializeToString(&bytes)) return fail("its protobuf would be larger than 2 GiB");
  TRY(write_file(root, bytes));
  for (const auto& [name, blobs] : encoder.weight_files()) {
    TRY(blobs.write(root.parent_path() / name));
  }
  for (const auto& [name, text] : overlays) TRY(write_file(root.parent_path() / name, text));
  return write_file(package / manifest_name, make_manifest(has_weights, overlays));
}

}  // namespace

Status check_package_name(const fs::path& package) {
  const Location location{package.string(), {}};
  std::error_code ignored;
  if (package.extension() != ".mlpackage") return fail(location, "the name must end in .mlpackage");
  if (fs::exists(fs::symlink_status(package, ignored))) {
    return fail(location, "it is already there; choose another name");
  }
  if (!fs::is_directory(fs::absolute(package, ignored).parent_path(), ignored)) {
    return fail(location, "its folder does not exist");
  }
  return {};
}

Status save_package(const Program& program, const fs::path& original, const fs::path& package) {
  TRY(check_package_name(package));
  const StoredModel stored = TRY(StoredModel::find(original));
  const Overlays overlays = TRY(overlays_of(stored));
  wire::Model model;
  TRY(read_original(stored, model));
  Encoder encoder(program);
  if (program.stages.empty()) {
    std::vector<const Function*> functions;
    functions.reserve(program.functions.size());
    for (const Function& function : program.functions) functions.push_back(&function);
    TRY(at(program.at({}), put_program(functions, encoder, model)));
    model.mutable_program()->clear_attributes();
    TRY(encoder.encode(program.attributes, *model.mutable_program()->mutable_attributes()));
  } else {
    TRY(at(program.at({}), put_pipeline(program, encoder, model)));
  }

  const fs::path draft =
      package.parent_path() / fmt::format(".{}.{}", package.filename().string(), ::getpid());
  Status written = write_files(model, encoder, overlays, draft);
  std::error_code error;
  if (written) fs::rename(draft, package, error);
  if (error) written = fail("{}", error.message());
  if (written) return {};
  fs::remove_all(draft, error);
  return fail({package.string(), {}}, "cannot write it: {}", written.error().message());
}

}  // namespace wattlab::mil
