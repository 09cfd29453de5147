#pragma once

#include <span>

#include "core/experiment/experiment.h"
#include "core/kernel/kernel.h"
#include "core/tensor/lazy_tensor.h"

namespace wattlab::lab {

Result<Shape> evaluate_shape(const Expressions& sizes, const Params& params);

/// Makes the elements of a fill, a list of values or a scalar. A random fill with no seed of its
/// own uses `default_seed`.
Result<Tensor> generate(const Content& content, ElementType type, const Shape& shape,
                        const Params& params, std::uint64_t default_seed);
Result<LazyTensor> generate_lazily(const Content& content, ElementType type, const Shape& shape,
                                   const Params& params, std::uint64_t default_seed);

/// The experiment's parameters, and one named `sum(x)` for each argument whose sum an expectation
/// may ask for.
Params params_with_sums(const Experiment& experiment, std::span<const Argument> arguments);

/// A PNG or a JPEG, by its name. Only the window reads those, for a model.
bool is_picture(const fs::path& file);

/// Reads the .npy file that `content` names.
Result<Tensor> load_content_file(const Content& content, const Params& params);
Result<LazyTensor> open_content_file(const Content& content, const Params& params);

/// Pairs of hexadecimal digits, as u8.
Result<Tensor> decode_hex(const Content& content);

}  // namespace wattlab::lab
