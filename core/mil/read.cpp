#include "core/mil/read.h"

#include "core/base/text.h"
#include "core/mil/package/decode.h"
#include "core/mil/print.h"
#include "core/mil/weights.h"

namespace wattlab::mil {
namespace {

Result<Program> read_text(const fs::path& file, std::string edited) {
  if (edited.empty()) return parse_program(TRY(read_source(file)));
  return parse_program({.path = file.string(), .text = std::move(edited)});
}

Result<Program> read_compiled(const fs::path& folder, std::string edited) {
  std::error_code error;
  if (edited.empty() && fs::is_directory(folder, error) &&
      !fs::exists(folder / "model.mil", error)) {
    return fail({folder.string(), {}},
                "there is no model.mil here: the model is a pipeline or of an older type, such as "
                "a neural network, and holds no single MIL program");
  }
  return read_text(folder / "model.mil", std::move(edited));
}

/// The program is printed and read back, which gives it positions and checks its names.
Result<Program> read_protobuf(const fs::path& file, Source source) {
  const MappedFile mapped = TRY(map_file(file));
  Program decoded = TRY(at({file.string(), {}}, decode_model(mapped.bytes)));
  if (source.text.empty()) source.text = print_program(decoded);
  decoded.functions = {};
  Program program = TRY(parse_program(std::move(source)));
  program.folder = file.parent_path();
  program.default_function = std::move(decoded.default_function);
  program.weight_files = std::move(decoded.weight_files);
  return program;
}

Result<Program> read_program(Source source) {
  fs::path path(source.path);
  if (!path.has_filename()) path = path.parent_path();
  const std::string extension = to_lower(path.extension().string());
  if (extension == ".mlmodelc") return read_compiled(path, std::move(source.text));
  if (extension == ".mlpackage") return read_protobuf(TRY(find_root_model(path)), source);
  if (extension == ".mlmodel") return read_protobuf(path, std::move(source));
  return read_text(path, std::move(source.text));
}

}  // namespace

Result<Program> read_model(Source source) {
  Program program = TRY(read_program(std::move(source)));
  open_weight_files(program);
  return program;
}

}  // namespace wattlab::mil
