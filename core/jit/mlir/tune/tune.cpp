#include "core/jit/mlir/tune/tune.h"

#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/Linalg/Transforms/Transforms.h>
#include <mlir/Dialect/Math/Transforms/Passes.h>
#include <mlir/Dialect/Tensor/IR/Tensor.h>
#include <mlir/IR/Matchers.h>
#include <mlir/Transforms/GreedyPatternRewriteDriver.h>

#include "core/jit/mlir/memory/accesses.h"
#include "core/jit/mlir/memory/poison.h"
#include "core/jit/mlir/tensors.h"
#include "core/jit/mlir/threads.h"
#include "core/jit/mlir/tune/exponential.h"
#include "core/jit/mlir/tune/nest.h"
#include "core/jit/mlir/tune/packed_product.h"
#include "core/jit/mlir/tune/softmax.h"
#include "core/jit/mlir/tune/streams.h"

namespace wattlab::jit {
namespace {

namespace linalg = mlir::linalg;
namespace memref = mlir::memref;
using linalg::LinalgOp;
using mlir::Value;

/// With less work than this, the data is likely in the cache.
constexpr double least_prefetched_work = 5e6;
constexpr std::int64_t shortest_row = 32;
constexpr std::size_t max_fused_operations = 16;
/// Each fusion copies both bodies, so a chain without a limit would cost its length squared.
constexpr std::size_t longest_fused_body = 96;

std::size_t body_size(mlir::Operation* operation) {
  auto structured = mlir::dyn_cast<LinalgOp>(operation);
  return structured ? structured.getBlock()->getOperations().size() : 0;
}

int threads_at(mlir::Operation* place, const Machine& machine) {
  const bool is_nested = place->getParentOfType<mlir::scf::ParallelOp>() ||
                         place->getParentOfType<mlir::scf::ForallOp>();
  return is_nested ? 1 : machine.threads;
}

Index tasks_for(Code& code, llvm::ArrayRef<LinalgOp> operations, const Machine& machine) {
  return shares_in(code, operations, least_work_for_a_thread,
                   threads_at(operations.back(), machine));
}

void note_reordering(mlir::Operation* operation, const char* how) {
  mlir::emitRemark(operation->getLoc()) << "summed " << how << "; -O1 keeps the written order";
}

/// The memory that a view is of, if no other value is known to share it.
Value storage_of(Value buffer) {
  while (auto view = buffer.getDefiningOp<mlir::ViewLikeOpInterface>()) {
    buffer = view.getViewSource();
  }
  if (mlir::isa_and_present<memref::AllocOp, memref::AllocaOp>(buffer.getDefiningOp()))
    return buffer;
  if (auto global = buffer.getDefiningOp<memref::GetGlobalOp>()) {
    auto definition =
        mlir::SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(global, global.getNameAttr());
    return definition && definition.getConstant() ? buffer : nullptr;
  }
  auto function = mlir::dyn_cast<mlir::func::FuncOp>(buffer.getParentBlock()->getParentOp());
  const bool is_argument =
      mlir::isa<mlir::BlockArgument>(buffer) && function &&
      (function.isPublic() || function->hasAttr("wattlab.distinct_arguments")) &&
      buffer.getParentBlock()->isEntryBlock();
  return is_argument ? buffer : nullptr;
}

/// The next operation in one direction that touches memory, other than to allocate it.
mlir::Operation* neighbour(mlir::Operation* operation, bool forwards) {
  do {
    operation = forwards ? operation->getNextNode() : operation->getPrevNode();
  } while (operation != nullptr &&
           (mlir::isa<memref::AllocOp>(operation) || is_poisoning(operation) ||
            mlir::isMemoryEffectFree(operation)));
  return operation;
}

/// The operation that fills the output of `product` with zeros for it alone, if there is one.
mlir::Operation* zero_fill_before(LinalgOp product) {
  if (!spans(product, *product.getDpsInitOperand(0))) return nullptr;
  const Value output = product.getDpsInits().front();
  for (mlir::Operation* before = neighbour(product, false); before != nullptr;
       before = neighbour(before, false)) {
    auto fill = mlir::dyn_cast<linalg::FillOp>(before);
    if (fill && fill.output() == output) {
      const bool is_zero = mlir::matchPattern(fill.value(), mlir::m_PosZeroFloat()) ||
                           mlir::matchPattern(fill.value(), mlir::m_Zero());
      return is_zero ? before : nullptr;
    }
    const auto touches_output = [&](Value operand) {
      return mlir::isa<mlir::BaseMemRefType>(operand.getType()) && may_overlap(operand, output);
    };
    auto structured = mlir::dyn_cast<LinalgOp>(before);
    const auto is_pure = [](mlir::Operation& inner) { return mlir::isMemoryEffectFree(&inner); };
    if (!structured || !llvm::all_of(*structured.getBlock(), is_pure) ||
        llvm::any_of(before->getOperands(), touches_output)) {
      break;
    }
  }
  return nullptr;
}

void pack_contractions(mlir::ModuleOp module, Machine machine) {
  for (LinalgOp operation : collect<LinalgOp>(module)) {
    if (!is_regular(operation) || !suits_packed_product(operation)) continue;
    mlir::Operation* fill = zero_fill_before(operation);
    Machine share = machine;
    share.threads = threads_at(operation, machine);
    write_packed_product(operation, fill != nullptr, share);
    if (mlir::getElementTypeOrSelf(operation.getDpsInits().front()).isFloat()) {
      note_reordering(operation, "in blocks");
    }
    operation.erase();
    if (fill != nullptr) fill->erase();
  }
}

/// The same for two sizes that are known to be equal: a number, a value, or a buffer's dimension.
using SizeKey = std::pair<Value, std::int64_t>;

SizeKey size_key(Value buffer, std::int64_t axis) {
  const auto type = mlir::cast<mlir::MemRefType>(buffer.getType());
  if (!type.isDynamicDim(axis)) return {nullptr, type.getDimSize(axis)};
  auto allocation = buffer.getDefiningOp<memref::AllocOp>();
  if (!allocation) return {buffer, axis};
  const Value size = allocation.getDynamicSizes()[type.getDynamicDimIndex(axis)];
  auto dimension = size.getDefiningOp<memref::DimOp>();
  if (dimension && dimension.getConstantIndex() &&
      mlir::isa<mlir::MemRefType>(dimension.getSource().getType())) {
    return size_key(dimension.getSource(), *dimension.getConstantIndex());
  }
  return {size, -1};
}

/// Operations in a row that take each row of their data through all of their steps in turn.
class RowGroup {
 public:
  /// Empty unless `seed` reduces long, contiguous rows.
  explicit RowGroup(LinalgOp seed) : rank_(seed.getNumParallelLoops()) {
    if (rank_ == 0 || rank_ == seed.getNumLoops()) return;
    const std::int64_t length = seed.getStaticLoopRanges().back();
    const auto last = mlir::getAffineDimExpr(seed.getNumLoops() - 1, seed.getContext());
    const bool along_rows = llvm::all_of(seed.getIndexingMapsArray(), [&](mlir::AffineMap map) {
      return !map.isFunctionOfDim(seed.getNumLoops() - 1) || map.getResults().back() == last;
    });
    if (!along_rows || (length >= 0 && length < shortest_row) || !admit(seed, true)) return;
    while (admit(neighbour(members_.front(), false), false)) {
    }
    while (admit(neighbour(members_.back(), true), true)) {
    }
  }

  const llvm::SmallVector<LinalgOp>& members() const { return members_; }

  void write(const Machine& machine) {
    Code code(members_.back());
    const Nest first(code, members_.front());
    const Index count = turns_of(code, llvm::ArrayRef(first.loops).take_front(rank_));
    double cost = 0;
    for (const LinalgOp member : members_) cost += cost_of(member);
    const LinalgOp costliest = *std::ranges::max_element(members_, {}, cost_of);
    const Index tasks = tasks_for(code, members_, machine);
    const bool is_streamed = cost >= least_prefetched_work && is_one_loop(costliest);
    LinalgOp writer = members_.back();
    const Value bypassed =
        is_streamed && sends_rows_out(costliest) ? writer.getDpsInits().back() : nullptr;
    code.tasks(tasks, [&](Index task) {
      const RowBuffers buffers = allocate_rows(code, bypassed);
      const Index begin = count * task / tasks;
      const Index end = count * (task + 1) / tasks;
      // A finished row waits in its buffer, and goes out while the next is worked on.
      const auto send_row_before = [&](Index row, Index at, Index length) {
        code.branch(
            row <= begin, [] {},
            [&] {
              const Nest whole = row_of(code, writer, RowBuffers(), row - 1);
              write_past_caches(code, buffers.memory.lookup(bypassed),
                                {whole.memory.back(), whole.origin.offsets.back()}, at, length);
            });
      };
      code.loop(begin, end, code.index(1), [&](Index row) {
        for (const LinalgOp member : members_) {
          Nest nest = row_of(code, member, buffers, row);
          nest.simplify();
          if (nest.allow_reordering()) note_reordering(member, "in vector lanes");
          if (member != costliest || !is_streamed) {
            nest.write(code.index(1));
            continue;
          }
          const auto streams = streams_of(code, buffers, row + 1);
          write_in_chunks(code, nest, [&](Index at, Index length) {
            for (const Stream& stream : streams) write_prefetch(code, stream, at);
            if (bypassed) send_row_before(row, at, length);
          });
        }
      });
      if (bypassed) send_row_before(end, code.index(0), code.index(length_of(costliest)));
    });
    for (LinalgOp member : members_) member.erase();
  }

 private:
  static std::int64_t length_of(LinalgOp member) { return member.getStaticLoopRanges().back(); }

  bool is_one_loop(LinalgOp member) const {
    return member.getNumLoops() == rank_ + 1 && member.isAllParallelLoops() &&
           length_of(member) != 1;
  }

  /// True if the last output is large, and a row of it is made anew from `pacer` on.
  bool sends_rows_out(LinalgOp pacer) const {
    const Value output = LinalgOp(members_.back()).getDpsInits().back();
    const auto* toucher = llvm::find_if(members_, [&](LinalgOp member) {
      return llvm::is_contained(member->getOperands(), output);
    });
    LinalgOp first = *toucher;
    const auto overwrites = [&](mlir::OpOperand& operand) {
      return operand.get() != output ||
             (first.isDpsInit(&operand) && !first.payloadUsesValueFromOperand(&operand) &&
              first.getMatchingIndexingMap(&operand).isIdentity());
    };
    return llvm::find(members_, pacer) <= toucher && is_one_loop(first) &&
           length_of(first) == length_of(pacer) &&
           llvm::all_of(first->getOpOperands(), overwrites) &&
           can_bypass_caches(output, length_of(pacer));
  }

  bool goes_by_rows(LinalgOp operation, mlir::OpOperand& operand) const {
    const mlir::AffineMap map = operation.getMatchingIndexingMap(&operand);
    return map.getNumResults() >= rank_ && llvm::all_of(llvm::seq(rank_), [&](unsigned axis) {
             return map.getResult(axis) == mlir::getAffineDimExpr(axis, map.getContext());
           });
  }

  /// True if `user` touches what `writer` writes only in the row at hand.
  bool keeps_to_rows(LinalgOp writer, LinalgOp user) const {
    for (const Value written : writer.getDpsInits()) {
      for (mlir::OpOperand& operand : user->getOpOperands()) {
        if (mlir::isa<mlir::MemRefType>(operand.get().getType()) &&
            may_overlap(written, operand.get()) &&
            (operand.get() != written || !goes_by_rows(user, operand))) {
          return false;
        }
      }
      for (auto load : collect<memref::LoadOp>(user)) {
        if (may_overlap(written, load.getMemRef())) return false;
      }
    }
    return true;
  }

  bool admit(mlir::Operation* operation, bool at_end) {
    auto candidate = mlir::dyn_cast_if_present<LinalgOp>(operation);
    if (!candidate || members_.size() == max_fused_operations || !is_regular(candidate) ||
        !keeps_to_rows(candidate, candidate)) {
      return false;
    }
    for (LinalgOp member : members_) {
      if (!keeps_to_rows(member, candidate) || !keeps_to_rows(candidate, member)) return false;
      for (unsigned axis = 0; axis < rank_; ++axis) {
        if (size_key(member.getDpsInits().front(), axis) !=
            size_key(candidate.getDpsInits().front(), axis)) {
          return false;
        }
      }
    }
    members_.insert(at_end ? members_.end() : members_.begin(), candidate);
    return true;
  }

  /// A temporary that only the group uses shrinks to one row. So does `bypassed`, if any.
  RowBuffers allocate_rows(Code& code, Value bypassed) const {
    RowBuffers buffers;
    buffers.row_rank = rank_;
    const auto is_inside = [&](mlir::Operation* user) {
      return mlir::isa<memref::DimOp>(user) ||
             llvm::any_of(members_, [&](LinalgOp member) { return member == user; });
    };
    for (LinalgOp member : members_) {
      for (const Value written : member.getDpsInits()) {
        auto allocation = written.getDefiningOp<memref::AllocOp>();
        const bool is_temporary = allocation && allocation->getBlock() == member->getBlock() &&
                                  llvm::all_of(written.getUsers(), is_inside);
        if (buffers.memory.contains(written) || !(is_temporary || written == bypassed)) continue;
        Index size = code.index(1);
        for (std::int64_t axis = rank_; axis < allocation.getType().getRank(); ++axis) {
          size = size * code.index(code.createOrFold<memref::DimOp>(written, axis));
        }
        buffers.memory[written] = code.allocate(allocation.getType().getElementType(), size);
      }
    }
    return buffers;
  }
  Nest row_of(Code& code, LinalgOp member, const RowBuffers& buffers, Index row) const {
    Nest nest(code, member, buffers);
    nest.origin = nest.origin.advanced(llvm::ArrayRef(nest.loops).take_front(rank_), row);
    nest.loops.erase(nest.loops.begin(), nest.loops.begin() + rank_);
    return nest;
  }

  /// Where `row` starts in each buffer that the group goes through from end to end.
  llvm::SmallVector<Stream> streams_of(Code& code, const RowBuffers& buffers, Index row) const {
    llvm::SmallVector<Stream> streams;
    llvm::DenseSet<Value> seen;
    for (LinalgOp member : members_) {
      const Nest nest = row_of(code, member, buffers, row);
      for (mlir::OpOperand& operand : member->getOpOperands()) {
        const unsigned number = operand.getOperandNumber();
        if (nest.loops.size() == 1 && nest.loops.front().strides[number].is(1) &&
            goes_by_rows(member, operand) && !buffers.memory.contains(operand.get()) &&
            seen.insert(operand.get()).second) {
          streams.push_back({nest.memory[number], nest.origin.offsets[number]});
        }
      }
    }
    return streams;
  }

  unsigned rank_;
  llvm::SmallVector<LinalgOp> members_;
};

void fuse_rows(mlir::ModuleOp module, const Machine& machine) {
  llvm::DenseSet<mlir::Operation*> gone;
  for (const LinalgOp seed : collect<LinalgOp>(module)) {
    if (gone.contains(seed)) continue;
    RowGroup group(seed);
    if (group.members().size() < 2) continue;
    for (const LinalgOp member : group.members()) gone.insert(member);
    simplify_softmax(group.members());
    group.write(machine);
  }
}

void write_loops(mlir::ModuleOp module, const Machine& machine) {
  for (LinalgOp operation : collect<LinalgOp>(module)) {
    if (!is_regular(operation)) continue;
    Code code(operation);
    Nest nest(code, operation);
    nest.simplify();
    if (nest.allow_reordering()) note_reordering(operation, "in vector lanes");
    const bool is_table = mlir::getElementTypeOrSelf(operation.getDpsInits().front()).isIndex();
    nest.write(is_table ? code.index(1) : tasks_for(code, operation, machine));
    operation.erase();
  }
}

/// A result that another operation needs for its dynamic sizes could not be fused away. This takes
/// those sizes from where the result got them.
void forward_sizes(mlir::ModuleOp module) {
  namespace tensor = mlir::tensor;
  llvm::DenseMap<Value, llvm::SmallVector<mlir::OpFoldResult>> known;
  for (LinalgOp operation : collect<LinalgOp>(module)) {
    Code code(operation);
    for (auto [init, result] : llvm::zip(operation.getDpsInitsMutable(), operation->getResults())) {
      const auto type = mlir::dyn_cast<mlir::RankedTensorType>(init.get().getType());
      if (!type || type.hasStaticShape() || type.getEncoding()) continue;
      auto sizes = known.lookup(init.get());
      if (sizes.empty()) sizes = tensor::getMixedSizes(code, code.getLoc(), init.get());
      if (mlir::isa<linalg::GenericOp>(*operation) &&
          !operation.payloadUsesValueFromOperand(&init)) {
        Values open;
        for (const auto [axis, size] : llvm::enumerate(sizes)) {
          if (type.isDynamicDim(axis)) open.push_back(code.index(size));
        }
        init.set(tensor::EmptyOp::create(code, type, open));
      }
      for (mlir::Operation* user : result.getUsers()) {
        auto dimension = mlir::dyn_cast<tensor::DimOp>(user);
        const auto axis = dimension ? dimension.getConstantIndex() : std::nullopt;
        if (!axis || *axis < 0 || *axis >= type.getRank()) continue;
        dimension.replaceAllUsesWith(Value(code.index(sizes[*axis])));
      }
      known[result] = std::move(sizes);
    }
  }
}

}  // namespace

bool may_overlap(Value one, Value other) {
  const Value first = storage_of(one);
  const Value second = storage_of(other);
  return !first || !second || first == second;
}

void fuse_elementwise(Passes& passes) {
  if (!passes.has("linalg.") || !uses_tensors(passes.module())) return;
  passes.apply("wattlab-fuse-elementwise", [](mlir::ModuleOp module) {
    mlir::IRRewriter rewriter(module.getContext());
    for (const LinalgOp operation : collect<LinalgOp>(module)) {
      if (mlir::isa<linalg::GenericOp, linalg::FillOp>(*operation)) continue;
      rewriter.setInsertionPoint(operation);
      if (LinalgOp(operation).isAllParallelLoops() || mlir::isa<linalg::ReduceOp>(*operation)) {
        (void)linalg::generalizeNamedOp(rewriter, operation);
      }
    }
    forward_sizes(module);
    mlir::RewritePatternSet patterns(module.getContext());
    linalg::populateElementwiseOpsFusionPatterns(patterns, [](mlir::OpOperand* operand) {
      auto consumer = mlir::cast<LinalgOp>(operand->getOwner());
      mlir::Operation* producer = operand->get().getDefiningOp();
      return producer != nullptr && producer->hasOneUse() &&
             producer->getBlock() == consumer->getBlock() &&
             consumer.getMatchingIndexingMap(operand).isPermutation() &&
             body_size(producer) + body_size(consumer) <= longest_fused_body;
    });
    (void)mlir::applyPatternsGreedily(module, std::move(patterns));
  });
}

void tune_loops(Passes& passes, const Machine& machine) {
  if (!passes.has("linalg.")) return;
  passes.apply("wattlab-pack-contractions", [&](mlir::ModuleOp module) {
    copies_to_linalg(module);
    pack_contractions(module, machine);
  });
  passes.apply("wattlab-fuse-rows", [&](mlir::ModuleOp module) { fuse_rows(module, machine); });
  passes.apply("wattlab-write-loops", [&](mlir::ModuleOp module) { write_loops(module, machine); });
  passes.verify();
  if (passes.has("math.exp")) passes.apply("wattlab-expand-exp", expand_exponentials);
  approximate_math(passes, {"erf", "tanh"});
  passes.run("cse,canonicalize");
}

void approximate_math(Passes& passes, llvm::ArrayRef<llvm::StringRef> names) {
  if (llvm::none_of(names,
                    [&](llvm::StringRef name) { return passes.has("math." + name.str()); })) {
    return;
  }
  passes.apply("wattlab-approximate-math", [&](mlir::ModuleOp module) {
    const auto is_chosen = [&](llvm::StringRef name) {
      name.consume_front("math.");
      return llvm::is_contained(names, name);
    };
    mlir::RewritePatternSet patterns(module.getContext());
    mlir::populateMathF32ExpansionPatterns(patterns, is_chosen);
    mlir::populateMathPolynomialApproximationPatterns(patterns, is_chosen);
    (void)mlir::applyPatternsGreedily(module, std::move(patterns));
  });
}

}  // namespace wattlab::jit
