#include "core/jit/mlir/gpu/fusion.h"

#include <mlir/IR/IRMapping.h>

#include "core/jit/mlir/memory/accesses.h"
#include "core/jit/mlir/memory/poison.h"

namespace wattlab::jit::grids {
namespace {

namespace arith = mlir::arith;
namespace linalg = mlir::linalg;
namespace memref = mlir::memref;
using linalg::LinalgOp;
using mlir::Value;

constexpr std::size_t max_steps = 24;
/// How many operations in a row may wait for a later one to connect them to the kernel.
constexpr std::size_t max_unconnected = 6;
/// A few rows this long are worth a kernel for each pass, since all blocks then work on them.
constexpr double very_long_row = 1 << 18;
constexpr double few_rows = 32;

llvm::SmallVector<std::int64_t> long_axes(Value buffer) {
  return llvm::filter_to_vector(mlir::cast<mlir::MemRefType>(buffer.getType()).getShape(),
                                [](std::int64_t size) { return size != 1; });
}

bool only_changes_unit_axes(mlir::Operation* view) {
  return mlir::isa_and_present<memref::ExpandShapeOp, memref::CollapseShapeOp>(view) &&
         long_axes(view->getOperand(0)) == long_axes(view->getResult(0));
}

Value root_of(Value buffer) {
  while (only_changes_unit_axes(buffer.getDefiningOp())) {
    buffer = buffer.getDefiningOp()->getOperand(0);
  }
  return buffer;
}

/// In the operation's own loops.
llvm::SmallVector<mlir::AffineExpr> indices_of(LinalgOp operation, mlir::OpOperand& operand) {
  llvm::SmallVector<mlir::AffineExpr> indices;
  const mlir::AffineMap map = operation.getMatchingIndexingMap(&operand);
  for (const auto [index, size] : llvm::zip(map.getResults(), operation.getShape(&operand))) {
    if (size != 1) indices.push_back(index);
  }
  return indices;
}

bool can_tune(LinalgOp operation) {
  const auto is_plain = [](Value operand) {
    return mlir::getElementTypeOrSelf(operand).isSignlessIntOrIndexOrFloat();
  };
  return operation && is_regular(operation) && llvm::all_of(operation->getOperands(), is_plain) &&
         !llvm::is_contained(operation.getStaticLoopRanges(), 0);
}

LinalgOp next_after(mlir::Operation* operation) {
  do {
    operation = operation->getNextNode();
  } while (operation != nullptr && !mlir::isa<LinalgOp>(operation) &&
           (mlir::isa<memref::AllocOp>(operation) || is_poisoning(operation) ||
            mlir::isMemoryEffectFree(operation)));
  return mlir::dyn_cast_if_present<LinalgOp>(operation);
}

/// The loops of more than one turn that are of this kind.
llvm::SmallVector<unsigned> loops_of(LinalgOp operation, mlir::utils::IteratorType wanted) {
  const auto extents = operation.getStaticLoopRanges();
  llvm::SmallVector<unsigned> loops;
  for (const auto [loop, kind] : llvm::enumerate(operation.getIteratorTypesArray())) {
    if (kind == wanted && extents[loop] != 1) loops.push_back(loop);
  }
  return loops;
}

llvm::SmallVector<unsigned> parallel_loops(LinalgOp operation) {
  return loops_of(operation, mlir::utils::IteratorType::parallel);
}

llvm::SmallVector<unsigned> reduced_loops(LinalgOp operation) {
  return loops_of(operation, mlir::utils::IteratorType::reduction);
}

bool find_combiners(Step& step) {
  for (const auto [total, next] : llvm::zip(step.operation.getRegionOutputArgs(),
                                            step.operation.getBlock()->back().getOperands())) {
    mlir::Operation* combiner = next.getDefiningOp();
    if (combiner == nullptr || !total.hasOneUse() || *total.user_begin() != combiner ||
        !next.hasOneUse() || total.getType().isIndex() ||
        !mlir::isa<arith::AddFOp, arith::MulFOp, arith::MaximumFOp, arith::MinimumFOp,
                   arith::MaxNumFOp, arith::MinNumFOp, arith::AddIOp, arith::MulIOp, arith::AndIOp,
                   arith::OrIOp, arith::XOrIOp, arith::MaxSIOp, arith::MinSIOp, arith::MaxUIOp,
                   arith::MinUIOp>(combiner)) {
      return false;
    }
    step.combiners.push_back(combiner);
  }
  return !step.combiners.empty();
}

/// Tries to make one kernel of some operations.
class Attempt {
 public:
  explicit Attempt(llvm::ArrayRef<LinalgOp> operations) {
    for (LinalgOp operation : operations) {
      fusion_.steps.push_back({operation});
      for (const Value output : operation.getDpsInits()) written_.insert(root_of(output));
    }
  }

  std::optional<Fusion> fuse() && {
    choose_seed();
    if (!connect() || !classify() || (fusion_.steps.size() > 1 && has_hazard())) return {};
    route();
    if (fusion_.contraction && !streams_factors()) return {};
    if (!fusion_.contraction && has_very_long_rows() && !fusion_.can_split_rows()) return {};
    return std::move(fusion_);
  }

 private:
  struct Access {
    Value root;
    llvm::SmallVector<mlir::AffineExpr> indices;
    bool writes = false;
    /// For each index, whether it is one loop. A window can leave out the end of an axis.
    llvm::SmallVector<bool> spans_axis;

    bool is_like(const Access& other) const {
      return root == other.root && indices == other.indices;
    }
  };

  Step& seed() { return fusion_.steps[fusion_.seed]; }

  void choose_seed() {
    std::size_t most = 0;
    for (const auto [number, step] : llvm::enumerate(fusion_.steps)) {
      const std::size_t loops = parallel_loops(step.operation).size();
      const bool reduces = !reduced_loops(step.operation).empty();
      if (reduces || loops >= most) fusion_.seed = number;
      if (reduces) break;
      most = std::max(most, loops);
    }
    rows_ = parallel_loops(seed().operation);
    columns_ = reduced_loops(seed().operation);
    seed().dimensions.resize(seed().operation.getNumLoops());
    for (const unsigned loop : llvm::concat<unsigned>(rows_, columns_)) {
      seed().dimensions[loop] = loop;
    }
    note_accesses(seed());
  }

  Access access_of(const Step& step, mlir::OpOperand& operand) const {
    mlir::MLIRContext* context = step.operation.getContext();
    const auto renamed = llvm::map_to_vector(step.dimensions, [&](std::optional<unsigned> number) {
      return number ? mlir::getAffineDimExpr(*number, context)
                    : mlir::getAffineConstantExpr(0, context);
    });
    Access access{root_of(operand.get()), indices_of(step.operation, operand),
                  step.operation.isDpsInit(&operand)};
    for (mlir::AffineExpr& index : access.indices) {
      access.spans_axis.push_back(mlir::isa<mlir::AffineDimExpr>(index));
      index = index.replaceDims(renamed);
    }
    return access;
  }

  void note_accesses(const Step& step) {
    for (mlir::OpOperand& operand : step.operation->getOpOperands()) {
      if (is_memref(operand.get())) accesses_.push_back(access_of(step, operand));
    }
  }

  /// Two loops that index the same axis of a buffer have the same extent, whatever it is.
  bool match_loops(Step& step) const {
    step.dimensions.assign(step.operation.getNumLoops(), std::nullopt);
    const auto extents = step.operation.getStaticLoopRanges();
    const auto match = [&](mlir::OpOperand& operand, const Access& known) {
      const auto indices = indices_of(step.operation, operand);
      for (const auto [index, other, spans] : llvm::zip(indices, known.indices, known.spans_axis)) {
        const auto loop = mlir::dyn_cast<mlir::AffineDimExpr>(index);
        const auto dimension = mlir::dyn_cast<mlir::AffineDimExpr>(other);
        if (loop && dimension && spans && extents[loop.getPosition()] != 1 &&
            !step.dimensions[loop.getPosition()]) {
          step.dimensions[loop.getPosition()] = dimension.getPosition();
        }
      }
    };
    // What is written has to match, so it decides first.
    for (const bool is_written : {true, false}) {
      for (mlir::OpOperand& operand : step.operation->getOpOperands()) {
        const Value root = root_of(operand.get());
        if (written_.contains(root) != is_written) continue;
        for (const Access& known : accesses_) {
          if (known.root == root) match(operand, known);
        }
      }
    }
    return llvm::all_of(llvm::zip(step.dimensions, extents), [](const auto& loop) {
      return std::get<0>(loop) || std::get<1>(loop) == 1;
    });
  }

  bool connect() {
    auto waiting = llvm::to_vector(llvm::make_pointer_range(fusion_.steps));
    llvm::erase(waiting, &seed());
    while (!waiting.empty()) {
      auto* const next = llvm::find_if(waiting, [&](Step* step) { return match_loops(*step); });
      if (next == waiting.end()) return false;
      note_accesses(**next);
      waiting.erase(next);
    }
    return true;
  }

  bool classify() {
    auto all = llvm::to_vector_of<unsigned>(llvm::concat<unsigned>(rows_, columns_));
    llvm::sort(all);
    if (!columns_.empty()) fusion_.contraction = match_contraction(seed().operation);
    for (Step& step : fusion_.steps) {
      const auto renamed = [&](llvm::SmallVector<unsigned> loops) {
        for (unsigned& loop : loops) loop = *step.dimensions[loop];
        llvm::sort(loops);
        return loops;
      };
      const auto parallel = renamed(parallel_loops(step.operation));
      const auto reduced = renamed(reduced_loops(step.operation));
      if (!reduced.empty()) {
        step.level = Level::reduction;
        if (parallel != rows_ || reduced != columns_ || !find_combiners(step)) return false;
      } else if (parallel != rows_) {
        step.level = Level::element;
        if (parallel != all) return false;
      }
      if (fusion_.contraction && &step != &seed() && step.level != Level::row) return false;
    }
    return true;
  }

  /// True if one thread could need what another writes.
  bool has_hazard() const {
    llvm::SmallVector<Value> gathered;
    for (const Step& step : fusion_.steps) {
      step.operation.walk([&](memref::LoadOp load) { gathered.push_back(load.getMemRef()); });
    }
    return llvm::any_of(accesses_, [&](const Access& write) {
      const auto overlaps = [&](Value buffer) { return may_overlap(write.root, buffer); };
      const auto clashes = [&](const Access& other) {
        return !write.is_like(other) && overlaps(other.root);
      };
      return write.writes && (llvm::any_of(accesses_, clashes) || llvm::any_of(gathered, overlaps));
    });
  }

  bool is_used_outside(Value buffer) const {
    return llvm::any_of(buffer.getUsers(), [&](mlir::Operation* user) {
      if (only_changes_unit_axes(user)) return is_used_outside(user->getResult(0));
      return !mlir::isa<memref::DimOp, memref::DeallocOp>(user) &&
             llvm::none_of(fusion_.steps, [&](const Step& step) { return step.operation == user; });
    });
  }

  bool is_temporary(Value root) const {
    auto allocation = root.getDefiningOp<memref::AllocOp>();
    return allocation && allocation->getBlock() == fusion_.steps[0].operation->getBlock() &&
           !is_used_outside(root);
  }

  unsigned stream_for(unsigned step, mlir::OpOperand& operand) {
    const Access access = access_of(fusion_.steps[step], operand);
    for (const auto [number, stream] : llvm::enumerate(fusion_.streams)) {
      if (access.is_like({root_of(stream.buffer), stream.indices})) return number;
    }
    const bool per_element = llvm::any_of(access.indices, [&](mlir::AffineExpr index) {
      return llvm::any_of(columns_, [&](unsigned column) { return index.isFunctionOfDim(column); });
    });
    fusion_.streams.push_back(
        {operand.get(), access.indices, step, operand.getOperandNumber(), per_element});
    return fusion_.streams.size() - 1;
  }

  /// Hands each value from the step that writes it to those that read it.
  void route() {
    llvm::MapVector<Value, Origin> latest;
    for (const auto [number, step] : llvm::enumerate(fusion_.steps)) {
      step.origins.resize(step.operation->getNumOperands());
      for (mlir::OpOperand* operand : step.operation.getOpOperandsMatchingBBargs()) {
        if (step.operation.getMatchingBlockArgument(operand).use_empty()) continue;
        Origin& origin = step.origins[operand->getOperandNumber()];
        if (!is_memref(operand->get())) {
          origin = {.kind = Origin::scalar, .value = operand->get()};
        } else if (latest.contains(root_of(operand->get()))) {
          origin = latest[root_of(operand->get())];
        } else {
          origin = {Origin::stream, stream_for(number, *operand)};
        }
      }
      for (const auto [result, output] : llvm::enumerate(step.operation.getDpsInits())) {
        latest[root_of(output)] = {Origin::step, unsigned(number), unsigned(result)};
      }
    }
    for (const auto& [root, origin] : latest) {
      if (is_temporary(root)) continue;
      LinalgOp writer = fusion_.steps[origin.number].operation;
      const unsigned stream = stream_for(origin.number, *writer.getDpsInitOperand(origin.result));
      fusion_.streams[stream].stored = origin;
    }
  }

  bool streams_factors() {
    return llvm::all_of(fusion_.contraction->factors, [&](const Contraction::Factor& factor) {
      return seed().origins[factor.operand].kind == Origin::stream;
    });
  }

  bool has_very_long_rows() {
    const auto extents = seed().operation.getStaticLoopRanges();
    const auto volume = [&](llvm::ArrayRef<unsigned> loops, double unknown) {
      double product = 1;
      for (const unsigned loop : loops) {
        product *= mlir::ShapedType::isDynamic(extents[loop]) ? unknown : double(extents[loop]);
      }
      return product;
    };
    return volume(rows_, few_rows) < few_rows &&
           volume(columns_, rows_.empty() ? very_long_row : 1) >= very_long_row;
  }

  Fusion fusion_;
  llvm::DenseSet<Value> written_;
  llvm::SmallVector<unsigned> rows_;
  llvm::SmallVector<unsigned> columns_;
  llvm::SmallVector<Access> accesses_;
};

}  // namespace

bool Fusion::can_split_rows() const {
  const Step& main = steps[seed];
  const auto inputs = llvm::ArrayRef(main.origins).take_front(main.operation.getNumDpsInputs());
  return llvm::all_of(
             steps, [&](const Step& step) { return &step == &main || step.level == Level::row; }) &&
         llvm::none_of(inputs, [](const Origin& origin) { return origin.kind == Origin::step; });
}

bool Fusion::gathers() const {
  return llvm::any_of(steps,
                      [](const Step& step) { return contains(step.operation, "memref.load"); });
}

std::optional<Fusion> fuse_from(LinalgOp first) {
  std::optional<Fusion> best;
  llvm::SmallVector<LinalgOp> operations;
  for (LinalgOp next = first; can_tune(next); next = next_after(next)) {
    const std::size_t fused = best ? best->steps.size() : 0;
    if (operations.size() == std::min(max_steps, fused + max_unconnected)) break;
    operations.push_back(next);
    // A fill belongs with what comes after it.
    if (best && mlir::isa<linalg::FillOp>(*next)) continue;
    if (auto fusion = Attempt(operations).fuse()) best = std::move(fusion);
    if (!best) break;
  }
  return best;
}

void separate_fills(mlir::ModuleOp module) {
  for (auto fill : collect<linalg::FillOp>(module)) {
    auto empty = fill.output().getDefiningOp<mlir::tensor::EmptyOp>();
    if (!empty) continue;
    for (mlir::OpOperand& use : llvm::make_early_inc_range(fill->getUses())) {
      auto user = mlir::dyn_cast<LinalgOp>(use.getOwner());
      if (!user || !user.isDpsInit(&use)) continue;
      mlir::OpBuilder builder(user);
      mlir::IRMapping mapping;
      builder.clone(*empty, mapping);
      use.set(builder.clone(*fill, mapping)->getResult(0));
    }
    if (fill->use_empty()) fill.erase();
  }
}

}  // namespace wattlab::jit::grids
