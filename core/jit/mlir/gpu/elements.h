#pragma once

#include <map>

#include "core/jit/mlir/gpu/space.h"
#include "core/jit/mlir/gpu/thread.h"

namespace wattlab::jit::grids {

/// What one thread knows of a few neighbouring elements. A value is loaded or computed where it is
/// first asked for, and then stays in registers.
class Elements {
 public:
  /// There are `width` of them, from `point` on along `loop`. They are skipped unless `active`.
  struct Place {
    Point point;
    mlir::Value active;
    const Loop* loop = nullptr;
    int width = 1;
  };

  /// What is the same for a whole row comes from `row`, if there is one.
  Elements(Thread& thread, const Fusion& fusion, Place place, Elements* row = nullptr)
      : code_(thread.code),
        fusion_(fusion),
        memory_(thread.memory),
        place_(std::move(place)),
        row_(row) {}

  mlir::Value active() const { return place_.active; }
  /// Has a stream come from a copy in shared memory.
  void redirect(unsigned stream, mlir::Value memory, Index at);
  /// Gives the result of a reduction.
  void provide(unsigned step, unsigned result, Values values);

  /// Loads all that `origin` is computed from, so that the loads can be in flight together.
  void load_for(const Origin& origin);
  void load_inputs(const Step& step);
  /// One value for each element.
  Values get(const Origin& origin);
  /// What a step yields, by result and then by element. Of a reduction, the terms.
  llvm::SmallVector<Values> compute(const Step& step);
  void store(unsigned stream);

 private:
  using Key = std::tuple<Origin::Kind, unsigned, unsigned>;

  bool is_of_row(const Origin& origin) const;
  Values load(unsigned stream);
  Values write_body(const Step& step, llvm::ArrayRef<Values> operands, int lane);

  Code& code_;
  const Fusion& fusion_;
  Values memory_;
  Place place_;
  Elements* row_;
  std::map<Key, Values> known_;
  llvm::SmallDenseSet<const Step*> loaded_;
};

/// Stores `streams` at each of the places, after all loads.
void store_all(const Fusion& fusion, llvm::MutableArrayRef<Elements> places,
               llvm::ArrayRef<unsigned> streams);

/// The type in which a reduction is summed: `f32` for a narrower float.
mlir::Type total_type(mlir::Operation* combiner);
/// Converts between floats, or vectors of them, if their types differ.
mlir::Value as_type(Code& code, mlir::Value value, mlir::Type element);
/// Adds a term to a total, both of `total_type`.
mlir::Value combine(Code& code, mlir::Operation* combiner, mlir::Value total, mlir::Value term);
/// Gives the results of the reduction `step` their totals, which do not yet hold its inits.
void finish_reduction(Code& code, const Fusion& fusion, Elements& row, unsigned step,
                      llvm::ArrayRef<Values> totals);

}  // namespace wattlab::jit::grids
