#include "ui/mil/weights_copy.h"

#include "core/mil/read.h"
#include "core/mil/weights.h"
#include "ui/mil/errand.h"
#include "ui/workbench/notice_bar.h"

namespace wattlab::ui {
namespace {

// The bytes come from the program, as a protobuf's own tensors are in no file.
Status write_weights(const fs::path& model, const fs::path& folder) {
  const mil::Program program = TRY(mil::read_model({model}));
  for (const auto& [name, weights] : program.weight_files) {
    if (!weights) return Failed(weights.error());
    const fs::path file = folder / TRY(mil::relative_weights_path(name));
    std::error_code ignored;  // Writing then says what is wrong.
    fs::create_directories(file.parent_path(), ignored);
    TRY(write_file(file, as_chars(weights->bytes)));
  }
  return {};
}

}  // namespace

void copy_weights(const fs::path& model, const fs::path& folder, NoticeBar& notice) {
  notice.tell("The text is saved. Copying the weights…", Tone::accent);
  start_errand(
      notice, [model, folder] { return write_weights(model, folder); },
      [&notice, folder](const Status& copied) {
        if (copied) return notice.mention("Saved with the weights in " + to_qt(folder.string()));
        notice.tell("The text is saved, but not its weights: " + to_qt(copied.error().message()),
                    Tone::bad);
      });
}

}  // namespace wattlab::ui
