#pragma once

#include "core/base/files.h"
#include "core/tensor/lazy_tensor.h"

namespace wattlab {

/// Reads format versions 1 to 3, in either byte order and in C or Fortran order.
Result<Tensor> decode_npy(std::span<const std::byte> bytes);
Result<Tensor> read_npy(const fs::path& path);
/// Keeps the file open. Only one in Fortran order is read at once.
Result<LazyTensor> open_npy(const fs::path& path);
/// What comes before the elements in a file.
std::string npy_header(const Tensor& tensor);
/// bf16 and FP8 are written as unsigned integers, which is all that the format offers.
Status write_npy(const fs::path& path, const Tensor& tensor);

}  // namespace wattlab
