#pragma once

#include <map>

#include "core/base/units.h"
#include "core/jit/mil/probe.h"
#include "core/mil/program.h"

namespace wattlab::jit {

/// Times each group of statements of a model that is fused as in a plain run. The ops of a group
/// share its time in proportion to their steps of arithmetic.
class Stopwatch final : public Probe {
 public:
  struct OpTime {
    Seconds own{};
    Seconds shared{};
  };

  /// Before each launch.
  void start() { next_ = 0; }
  /// From each group's least time so far.
  std::map<const mil::Operation*, OpTime> times_by_op() const;

  void attach(mil::Lowered& lowered, const GraphSlice& slice,
              const StageCompiler& compiler) override;
  bool times(const Nodes& group) override;
  void tick() override;

 private:
  struct Group {
    std::map<const mil::Operation*, double> steps;
    Seconds least = Seconds::max();
  };

  /// By the id of each op's first node.
  std::map<std::size_t, const mil::Operation*> owners_;
  std::vector<Group> groups_;
  std::size_t next_ = 0;
  Instant last_tick_;
};

}  // namespace wattlab::jit
