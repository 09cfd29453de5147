#include "ui/mil/weights_copy.h"

#include "core/mil/read.h"
#include "core/mil/weights.h"

namespace wattlab::ui {

Status copy_weights(const fs::path& model, const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return fail(Location{folder}, "cannot make the folder: {}", error.message());
  const Result<mil::Program> program = mil::read_model({model});
  if (!program) return {};
  for (const auto& [name, weights] : program->weight_files) {
    if (!weights) continue;
    const fs::path place = TRY(mil::relative_weights_path(name));
    fs::create_directories((folder / place).parent_path(), error);
    // A protobuf's own tensors are in no file.
    const fs::path stored = fs::canonical(program->folder / place, error);
    if (!error) fs::create_hard_link(stored, folder / place, error);
    if (error) TRY(write_file(folder / place, as_chars(weights->bytes)));
  }
  return {};
}

}  // namespace wattlab::ui
