#include "ui/mil/picture_inputs.h"

#include <QDateTime>
#include <QFileInfo>
#include <QImageReader>
#include <algorithm>

#include "core/experiment/content.h"
#include "core/experiment/substitution.h"
#include "core/tensor/npy.h"
#include "ui/common/theme.h"

namespace wattlab::ui {

Result<Tensor> read_picture(const fs::path& file, const Shape& shape, ImageLayout layout) {
  constexpr std::int64_t longest_side = 8192;
  if (shape.size() != 4 || shape[0] != 1 || (shape[1] != 1 && shape[1] != 3) ||
      std::ranges::min(shape) < 1 || std::ranges::max(shape) > longest_side) {
    return fail(
        "a picture needs an input of [1, 3, height, width] or [1, 1, height, width], not {}",
        format_shape(shape));
  }
  QImageReader reader(to_qt(file.string()));
  reader.setAutoTransform(true);
  reader.setDecideFormatFromContent(true);
  QImage image = reader.read();
  if (image.isNull()) return fail("{}: {}", file.string(), reader.errorString().toStdString());
  const int height = static_cast<int>(shape[2]);
  const int width = static_cast<int>(shape[3]);
  // Core ML ignores the alpha channel.
  image = image.convertToFormat(QImage::Format_ARGB32)
              .convertToFormat(QImage::Format_RGB32)
              .scaled(width, height, Qt::IgnoreAspectRatio, Qt::SmoothTransformation)
              .convertToFormat(shape[1] == 1 ? QImage::Format_Grayscale8 : QImage::Format_RGB888);
  if (layout == ImageLayout::bgr) image.rgbSwap();
  Tensor planes = TRY(Tensor::zeros(ElementType::u8, shape));
  auto next = planes.mutable_bytes().begin();
  for (int channel = 0; channel < shape[1]; ++channel) {
    for (int y = 0; y < height; ++y) {
      const uchar* row = image.constScanLine(y);
      for (int x = 0; x < width; ++x) *next++ = std::byte{row[x * shape[1] + channel]};
    }
  }
  return planes;
}

Status PictureInputs::replace_pictures(lab::Experiment& experiment, const Signature& entry) {
  for (lab::ValueSpec& spec : experiment.arguments) {
    const auto parameter = std::ranges::find(entry.parameters, spec.name, &Parameter::name);
    if (!spec.content || spec.content->kind != lab::ContentKind::file ||
        !lab::is_picture(spec.content->text) || parameter == entry.parameters.end()) {
      continue;
    }
    spec.content->text = TRY(array_for(spec, *parameter, experiment.params));
  }
  return {};
}

Result<fs::path> PictureInputs::array_for(const lab::ValueSpec& spec, const Parameter& parameter,
                                          const lab::Params& params) {
  const fs::path picture = TRY(lab::substitute(spec.content->text, spec.location, params));
  const Shape shape = spec.shape
                          ? TRY(lab::evaluate_shape(*spec.shape, params))
                          : parameter.default_shape.value_or(parameter.shape.value_or(Shape()));
  const ElementType type = parameter.type.value_or(ElementType::f32);
  const std::string key =
      fmt::format("{} {} {} {}", picture.string(),
                  QFileInfo(to_qt(picture.string())).lastModified().toMSecsSinceEpoch(),
                  format_type(type, shape), static_cast<int>(parameter.image));
  if (const auto known = arrays_.find(key); known != arrays_.end()) return known->second;
  const Tensor pixels = TRY(read_picture(picture, shape, parameter.image));
  if (!folder_) folder_.emplace(TRY(TemporaryFolder::create()));
  const fs::path array = folder_->path() / fmt::format("picture-{}.npy", arrays_.size());
  TRY(write_npy(array, TRY(pixels.converted_to(type))));
  return arrays_[key] = array;
}

}  // namespace wattlab::ui
