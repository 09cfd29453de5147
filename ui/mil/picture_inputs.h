#pragma once

#include <map>

#include "core/base/temporary.h"
#include "core/kernel/signature.h"
#include "core/record/experiment.h"

namespace wattlab::ui {

/// A PNG or JPEG as an input of `shape`, [1, 3 or 1, height, width], takes it: stretched to that
/// size, with values from 0 to 255.
Result<Tensor> read_picture(const fs::path& file, const Shape& shape, ImageLayout layout);

/// Lets a model's arguments name pictures. Runners read only arrays, so each gets a temporary one.
class PictureInputs {
 public:
  Status replace_pictures(lab::Experiment& experiment, const Signature& entry);

 private:
  Result<fs::path> array_for(const lab::ValueSpec& spec, const Parameter& parameter,
                             const lab::Params& params);

  std::optional<TemporaryFolder> folder_;
  /// By the picture, its time and the input's form.
  std::map<std::string, fs::path> arrays_;
};

}  // namespace wattlab::ui
