#pragma once

#include <functional>
#include "core/kernel/kernel.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// Looks for the elements of a buffer that are 0 only because it began as zeros. A buffer that the
/// kernel accumulates into has none. The search holds a bit for each element, and not the buffer.
class UnwrittenSearch {
 public:
  /// `first` is what the checked launch left. Empty if there is nothing to look for.
  static std::optional<UnwrittenSearch> start(Kernel& kernel, const NamedTensor& first);

  /// Launches the kernel again, over other contents, and then binds `arguments` anew.
  Result<std::optional<Unwritten>> finish(Kernel& kernel,
                                          std::span<const Argument> arguments) const;

 private:
  struct Trial;

  Result<Trial> launch_over(std::uint8_t poison, Kernel& kernel,
                            std::span<const Argument> arguments) const;
  Trial compare_with_first(const Tensor& again, std::uint8_t poison) const;

  std::string name_;
  ElementType type_{};
  Dependence dependence_{};
  /// Of the first launch: which elements were all zero bits, and a digest of the values.
  std::vector<bool> zeros_;
  std::uint64_t digest_ = 0;
};

/// For a buffer that one of several launches writes and a later one reads: the elements that were
/// not written by then, if `is_right` refuses what comes of other contents there. It binds the
/// request's arguments anew.
Result<std::optional<Unwritten>> find_read_unwritten(
    Kernel& kernel, const CompileRequest& request, const Argument& buffer,
    const std::function<Result<bool>(const Outputs&)>& is_right);

}  // namespace wattlab::lab
