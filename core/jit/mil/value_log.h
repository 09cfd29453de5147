#pragma once

#include "core/jit/mil/probe.h"
#include "core/jit/mil/value_stats.h"
#include "core/kernel/kernel.h"
#include "core/kernel/layers.h"
#include "core/mil/program.h"

namespace wattlab::jit {

/// Looks at each op's output in two launches of one compile: first all in f32, and then with each
/// rounded to its declared type.
class ValueLog final : public Probe {
 public:
  enum class Pass { f32, rounded };

  /// `flag` is the number of the argument that turns rounding on.
  explicit ValueLog(std::size_t flag) : flag_(flag) {}

  /// Before each launch.
  void start(Pass pass, std::span<const Argument> arguments);
  /// With all but the time and the Neural Engine's status.
  std::vector<std::pair<const mil::Operation*, Layer>> layers() const;

  void prepare(mil::Lowering& lowering) override;
  void attach(mil::Lowered& lowered, const GraphSlice& slice,
              const StageCompiler& compiler) override;
  void observe(const std::byte* elements) override;

 private:
  /// A tensor that is the output of an op, and of the reshapes that follow it.
  struct Slot {
    ElementType type{};
    std::int64_t size = 0;
    /// One of these is set where no launch computes it.
    std::optional<std::size_t> argument;
    std::optional<Tensor> constant;

    Spread rounded;
    Spread f32;
    /// Every `stride`th element in f32, from one launch until the next.
    std::span<float> reference;
    std::size_t stride = 1;
    Distance distance;
  };

  void share_out_references();
  void record(Slot& slot, const Tensor& values) const;

  std::size_t flag_;
  /// By the id of the node.
  std::map<std::size_t, Slot> slots_;
  std::vector<std::pair<const mil::Operation*, std::vector<const Slot*>>> ops_;
  /// In the order in which a launch computes them.
  std::vector<Slot*> computed_;
  /// Holds the slots' references.
  Tensor references_;
  std::size_t next_ = 0;
  Pass pass_ = Pass::f32;
};

}  // namespace wattlab::jit
