#pragma once

#include "core/kernel/kernel.h"

namespace wattlab::lab {

/// What a launch changed in its buffers and variables that the next launch would read.
class Leftovers {
 public:
  /// `after` holds the buffers after the first launch, and `variables` are from before it.
  static Result<Leftovers> find(Kernel& kernel, std::span<const Argument> arguments,
                                const Outputs& after, std::span<const NamedTensor> variables);
  /// Those of one more launch, from the state that the kernel is in.
  static Result<Leftovers> find_by_launching(Kernel& kernel);

  /// All that has to be restored for a launch to start as the first did.
  const std::vector<std::string>& names() const { return names_; }
  /// Why the second launch may already do other work than the first. Empty if it cannot.
  std::string why_work_changes() const;
  /// Whether many launches have driven values to infinity, NaN or nothing, which take another
  /// time and less energy. Empty if they have not.
  Result<std::string> why_values_degenerated(Kernel& kernel) const;

 private:
  struct Census {
    std::size_t non_finite = 0;
    /// Zeros and subnormals.
    std::size_t tiny = 0;
  };
  struct Accumulator {
    std::string name;
    ElementType type{};
    Census first;
  };

  static Census count_specials(const Tensor& tensor, ElementType type);
  void add(Kernel& kernel, const NamedTensor& changed, ElementType type);
  Status add_variables(Kernel& kernel, std::span<const NamedTensor> before);

  std::vector<std::string> names_;
  std::vector<std::string> steering_;
  std::vector<Accumulator> accumulators_;
};

}  // namespace wattlab::lab
