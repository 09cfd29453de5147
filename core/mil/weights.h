#pragma once

#include "core/mil/program.h"

namespace wattlab::mil {

struct StoredModel;

/// The numbers of a tensor literal, as element_type() of its elements. Data in a weights file is a
/// view of the mapping, aligned only as the file has it; types below a byte and 8-bit floats are
/// unpacked into a copy. A failure names the weights file, and the caller adds the op.
Result<Tensor> constant_data(const Program& program, const Value& value);

/// A blob's bytes as they are stored, after checking its record against the file and the type.
/// None of the data is read.
Result<MappedFile> blob_bytes(const Program& program, const Value& value);

/// Widens elements that are packed from the low bit up, or are 8-bit floats.
Result<Tensor> unpack(DataType type, Shape shape, std::span<const std::byte> packed);

/// The place of a weights file within the model's folder. Refuses a path that leaves it.
Result<fs::path> relative_weights_path(std::string_view path);

/// Maps each file that the program names and Program::weight_files lacks. A file that does not
/// exist is recorded as unavailable, and any other trouble as bad input.
void open_weight_files(Program& program, const StoredModel& model);

}  // namespace wattlab::mil
