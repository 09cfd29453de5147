// Any contraction is a batch of matrix products once its loops are sorted into four groups: batch,
// rows, columns and depth. A table for each group gives the offset of each of its turns in each
// operand, so one routine serves every layout and convolution too, and is compiled once a module.
//
// The routine follows Goto and van de Geijn. A block of B is packed to stay in the second-level
// cache and a few rows of A to stay in the first, and a tile of C is summed in registers. Where
// a factor is used too few times to repay its packing, its elements are read where they lie.

#include "core/jit/mlir/tune/packed_product.h"

#include <fmt/format.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/tune/contraction.h"
#include "core/jit/mlir/tune/pack.h"
#include "core/jit/mlir/tune/tile.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace linalg = mlir::linalg;
namespace vector = mlir::vector;
using mlir::Value;

using Group = Contraction::Group;
using Factor = Contraction::Factor;
using enum Contraction::Group;
constexpr int group_count = depth + 1;
enum Matrix { a, b, c, matrix_count };

/// In the units of cost_of: what a thread must have to do to be worth waking.
constexpr double least_product_work = 1.5e6;
/// Tables are read a tile at a time, so each is followed by this many zeros.
constexpr std::int64_t table_margin = 64;
/// The size of a packed block of B: about half of the second-level cache of a core.
constexpr std::int64_t block_vectors = 8192;
/// Each element of A is used once for each column, and each of B once for each row.
constexpr double few_columns = 512;
constexpr double few_rows = 256;
/// Each row of A that is not packed takes a general register.
constexpr std::int64_t most_views = 8;

/// The choices that make one routine differ from another with the same types.
struct Method {
  Tile tile;
  bool packs_a = true;
  bool packs_b = true;
  /// Each row of an A that is not packed is one run, so the inner loop needs no table for it. The
  /// table's two general registers can be enough to make LLVM spill the sums.
  bool has_dense_a = false;
  /// Whether the next strip of A, or block of B, is fetched while this one is multiplied.
  bool prefetches_a = false;
  bool prefetches_b = false;
  int threads = 1;

  /// Packed rows of A must fit the first-level cache, and the pages of an unpacked B the TLB.
  std::int64_t max_depth() const { return packs_a || !packs_b ? 256 : 768; }
  /// What is read in place shares the second-level cache with the block.
  std::int64_t block_size() const { return tile.lanes * block_vectors / (packs_a ? 1 : 2); }
};

/// Where each table starts in the memory that holds them all.
struct Tables {
  Tables(Code& code, const std::array<Index, group_count>& sizes) : end(code.index(0)) {
    for (int group = 0; group < group_count; ++group) {
      for (int matrix = 0; matrix < matrix_count; ++matrix) {
        if (!has(group, matrix)) continue;
        start[group][matrix] = end;
        end = end + sizes[group] + table_margin;
      }
    }
  }

  static bool has(int group, int matrix) {
    constexpr std::array<int, group_count> missing{matrix_count, b, a, c};
    return missing[group] != matrix;
  }

  std::array<std::array<Index, matrix_count>, group_count> start;
  Index end;
};

/// The table at `start` has `count` entries. This repeats them for each turn of an outer loop.
void extend_table(Code& caller, Value table, Index start, Index count, Index turns, Index stride) {
  caller.call("wattlab_extend_table", {table, start, count, turns, stride},
              [](Code& code, mlir::ValueRange in) {
                const Index first(code, in[1]);
                const Index size(code, in[2]);
                code.loop(size, [&](Index i) {
                  const Index offset(code, code.load(in[0], first + i));
                  code.loop(Index(code, in[3]), [&](Index turn) {
                    code.store(offset + turn * Index(code, in[4]), in[0], first + turn * size + i);
                  });
                });
              });
}

/// Writes the function that multiplies, for one choice of types and threads.
class Routine {
 public:
  /// `in` is A, B, C, the tables, the size of each group, whether C starts at zero, and whether the
  /// threads are worth waking.
  Routine(Code& code, mlir::ValueRange in, const Contraction& product, const Method& method,
          const Machine& machine)
      : code_(code),
        product_(product),
        method_(method),
        tile_(method.tile),
        machine_(machine),
        memory_{in[0], in[1], in[2]},
        table_(in[3]),
        sizes_{Index(code, in[4]), Index(code, in[5]), Index(code, in[6]), Index(code, in[7])},
        starts_at_zero_(in[8]),
        is_shared_(in[9]),
        tables_(code, sizes_) {}

  /// Threads take columns where there are enough, since those that take rows each pack all of B.
  void write() {
    const int threads = method_.threads;
    constexpr std::int64_t enough_columns = 96;
    Index column_parts = code_.index(1);
    for (int parts = 2; parts <= threads; ++parts) {
      if (threads % parts != 0) continue;
      const Value enough = code_.index(parts * enough_columns) <= sizes_[batch] * sizes_[columns];
      column_parts = code_.select(enough, code_.index(parts), column_parts);
    }
    Index tasks = code_.index(1);
    if (threads > 1) {
      tasks = code_.select(is_shared_, code_.index(threads), tasks);
      column_parts = column_parts.at_most(tasks);
    }
    const Index row_parts = tasks / column_parts;
    const Index panels = (tile_.leaves_columns ? sizes_[columns] / tile_.width()
                                               : sizes_[columns].ceil_div(tile_.width()))
                             .at_least(1);
    const Index strips = sizes_[rows].ceil_div(tile_.height);
    const Index blocks = sizes_[depth].ceil_div(method_.max_depth()).at_least(1);
    block_depth_ = sizes_[depth].ceil_div(blocks * tile_.lanes).at_least(1) * tile_.lanes;

    code_.tasks(tasks, [&](Index task) {
      if (method_.packs_a) {
        packed_a_ = code_.allocate(product_.element, code_.index(tile_.height * row_pitch()));
      }
      if (method_.packs_b) {
        packed_b_ = code_.allocate(product_.element, code_.index(method_.block_size()));
      }
      if (tile_.leaves_columns) {
        packed_left_ = code_.allocate(product_.element, code_.index(tile_.width() * row_pitch()));
      }
      spill_ = code_.allocate(product_.element, code_.index(tile_.height * tile_.width()));
      const Index row_part = task / column_parts;
      first_row_ = strips * row_part / row_parts * tile_.height;
      end_row_ = strips * (row_part + 1) / row_parts * tile_.height;
      const Index part = task % column_parts;
      const Index first = sizes_[batch] * panels * part / column_parts;
      const Index end = sizes_[batch] * panels * (part + 1) / column_parts;
      code_.loop(first / panels, end.ceil_div(panels), code_.index(1), [&](Index number) {
        for (const Matrix matrix : {a, b, c}) base_[matrix] = offset(batch, matrix, number);
        write_panels((first - number * panels).at_least(0),
                     (end - number * panels).at_most(panels));
      });
    });
  }

 private:
  /// Rows of packed A are not a power of two apart, and have room for a last whole chunk.
  std::int64_t row_pitch() const { return method_.max_depth() + tile_.width(); }

  Index offset(Group group, Matrix matrix, Index turn) {
    return {code_, code_.load(table_, tables_.start[group][matrix] + turn)};
  }

  /// `memory` from the element `start` on.
  Value view(Value memory, Index start) {
    constexpr std::int64_t any = mlir::ShapedType::kDynamic;
    const auto type =
        mlir::MemRefType::get({any}, mlir::getElementTypeOrSelf(memory),
                              mlir::StridedLayoutAttr::get(code_.getContext(), any, 1));
    const mlir::OpFoldResult length = Value(code_.index(std::numeric_limits<int>::max()));
    return mlir::memref::ReinterpretCastOp::create(code_, type, memory,
                                                   mlir::OpFoldResult(Value(start)), length,
                                                   mlir::OpFoldResult(code_.getIndexAttr(1)));
  }

  /// A panel is as many columns as a tile has.
  void write_panels(Index first, Index end) {
    const Index most = code_.index(method_.block_size() / tile_.width()) / block_depth_;
    const Index step = (end - first).ceil_div((end - first).ceil_div(most).at_least(1)).at_least(1);
    code_.loop(first, end, step, [&](Index panel) {
      // With no depth there is still one block, which writes the zeros.
      code_.loop(code_.index(0), sizes_[depth].at_least(1), block_depth_, [&](Index k) {
        write_block({panel * tile_.width(), (end - panel).at_most(step) * tile_.width()},
                    {k, (sizes_[depth] - k).at_most(block_depth_)});
      });
    });
  }

  void write_block(Span n, Span k) {
    const Index end = n.start + n.count;
    if (method_.packs_b) {
      pack(b, {tables_.start[columns][b] + n.start, end.at_most(sizes_[columns]) - n.start},
           {tables_.start[depth][b] + k.start, k.count}, packed_b_, k.count,
           code_.index(tile_.width()));
    }
    // The block with the last panel also takes the columns that are left.
    Span left;
    if (tile_.leaves_columns) {
      const Index rest = sizes_[columns] - end;
      left = {end, code_.select(rest <= tile_.width() - 1, rest, code_.index(0))};
      pack(b, {tables_.start[depth][b] + k.start, k.count},
           {tables_.start[columns][b] + end, left.count}, packed_left_, code_.index(1),
           code_.index(row_pitch()));
    }
    const Value overwrite = arith::AndIOp::create(code_, starts_at_zero_, k.start <= 0);
    code_.loop(first_row_, end_row_, code_.index(tile_.height), [&](Index m) {
      const Strip strip = open_strip(m, k);
      code_.loop(code_.index(0), n.count, code_.index(tile_.width()), [&](Index column) {
        prefetch_tile(m, n.start + column);
        const Value panel =
            method_.packs_b ? view(packed_b_, column * k.count) : column_of_b(n.start + column);
        const Values sums = sum_tile(strip, panel, look_ahead(strip, n, column));
        store_tile(sums, m, n.start + column, overwrite);
      });
      if (tile_.leaves_columns) write_dots(strip, left, overwrite);
    });
  }

  /// The part of A that a row of tiles needs.
  struct Strip {
    Index first_row;
    Span k;
    /// For each row, a view that starts where it does. So the inner loop adds no offsets.
    Values rows;
  };

  Strip open_strip(Index m, Span k) {
    if (method_.packs_a) {
      pack(a, {tables_.start[depth][a] + k.start, k.count},
           {tables_.start[rows][a] + m, code_.index(tile_.height)}, packed_a_, code_.index(1),
           code_.index(row_pitch()));
    }
    Strip strip{m, k};
    for (std::int64_t row = 0; row < tile_.height; ++row) {
      strip.rows.push_back(method_.packs_a ? view(packed_a_, code_.index(row * row_pitch()))
                                           : view(memory_[a], start_in_a(m + row, k)));
    }
    return strip;
  }

  Index start_in_a(Index row, Span k) {
    const Index start = base_[a] + offset(rows, a, row);
    return method_.has_dense_a ? start + k.start : start;
  }

  Index place_in(const Strip& strip, Index turn) {
    return method_.packs_a || method_.has_dense_a ? turn : offset(depth, a, strip.k.start + turn);
  }

  Value column_of_b(Index n) { return view(memory_[b], base_[b] + offset(columns, b, n)); }

  /// A column of B's next block, of which each turn of a tile asks for one cache line.
  struct Ahead {
    Value column;
    Index k;
  };

  /// The strips take turns at the lines of a panel.
  std::optional<Ahead> look_ahead(const Strip& strip, Span n, Index column) {
    if (!method_.prefetches_b) return std::nullopt;
    const auto [k, count] = strip.k;
    const Value is_last = sizes_[depth] <= k + count;
    const Index lane = strip.first_row / tile_.height % tile_.vectors * tile_.lanes;
    const Index next = code_.select(is_last, n.start + n.count, n.start) + column + lane;
    return Ahead{column_of_b(next.at_most(sizes_[columns])),
                 code_.select(is_last, code_.index(0), (k + count).at_most(sizes_[depth] - count))};
  }

  void pack(Matrix matrix, Span x, Span y, Value packed, Index x_pitch, Index y_pitch) {
    write_packing(code_,
                  {memory_[matrix], base_[matrix], table_, x, y, packed, tile_.width(), x_pitch,
                   y_pitch, product_.factors[matrix].cast},
                  machine_);
  }

  Value add(Value left, Value right) {
    if (product_.element.isInteger()) return arith::AddIOp::create(code_, left, right);
    return arith::AddFOp::create(code_, left, right);
  }

  Value multiply_add(Value left, Value right, Value sum) {
    if (product_.element.isInteger()) return add(sum, arith::MulIOp::create(code_, left, right));
    return vector::FMAOp::create(code_, left, right, sum);
  }

  Value zeros() {
    const auto type = mlir::VectorType::get({tile_.lanes}, product_.element);
    return arith::ConstantOp::create(code_, code_.getZeroAttr(type));
  }

  Values sum_tile(const Strip& strip, Value panel, const std::optional<Ahead>& ahead) {
    const auto type = mlir::VectorType::get({tile_.lanes}, product_.element);
    const auto step = [&](Index k, Values sums) {
      const Index line = method_.packs_b ? k * tile_.width() : offset(depth, b, strip.k.start + k);
      Values right;
      for (std::int64_t v = 0; v < tile_.vectors; ++v) {
        right.push_back(code_.load_vector(tile_.lanes, panel, line + v * tile_.lanes));
      }
      if (ahead) {
        mlir::memref::PrefetchOp::create(code_, ahead->column,
                                         Value(offset(depth, b, ahead->k + k)), false, 2, true);
      }
      const Index place = place_in(strip, k);
      if (method_.prefetches_a) {
        // The turns that read one cache line go round the rows.
        const Index row = start_in_a(strip.first_row + tile_.height + k % most_views, strip.k);
        mlir::memref::PrefetchOp::create(code_, memory_[a], Value(row + place), false, 2, true);
      }
      for (std::int64_t row = 0; row < tile_.height; ++row) {
        const Value left =
            vector::BroadcastOp::create(code_, type, code_.load(strip.rows[row], place));
        for (std::int64_t v = 0; v < tile_.vectors; ++v) {
          Value& sum = sums[row * tile_.vectors + v];
          sum = multiply_add(left, right[v], sum);
        }
      }
      return sums;
    };
    return code_.fold(strip.k.count, Values(tile_.height * tile_.vectors, zeros()), step,
                      LoopHint::unroll);
  }

  Index place_in_c(Index m, Index n) {
    return base_[c] + offset(columns, c, n) + offset(rows, c, m);
  }

  void prefetch_tile(Index m, Index n) {
    const std::int64_t line = 512 / product_.element.getIntOrFloatBitWidth();
    for (std::int64_t row = 0; row < tile_.height; ++row) {
      const Index start = place_in_c(m + row, n);
      for (std::int64_t column = tile_.width() - 1; column >= 0; column -= line) {
        mlir::memref::PrefetchOp::create(code_, memory_[c], Value(start + column), true, 3, true);
      }
    }
  }

  void store_tile(const Values& sums, Index m, Index n, Value overwrite) {
    const auto store_whole = [&](bool adds) {
      for (std::int64_t row = 0; row < tile_.height; ++row) {
        const Index start = place_in_c(m + row, n);
        for (std::int64_t v = 0; v < tile_.vectors; ++v) {
          const Index at = start + v * tile_.lanes;
          Value sum = sums[row * tile_.vectors + v];
          if (adds) sum = add(code_.load_vector(tile_.lanes, memory_[c], at), sum);
          code_.store_vector(sum, memory_[c], at);
        }
      }
    };
    const Value has_whole_rows =
        arith::AndIOp::create(code_, n + tile_.width() <= sizes_[columns],
                              is_run(code_, table_, tables_.start[columns][c] + n, tile_.width()));
    code_.branch(
        arith::AndIOp::create(code_, m + tile_.height <= sizes_[rows], has_whole_rows),
        [&] { code_.branch(overwrite, [&] { store_whole(false); }, [&] { store_whole(true); }); },
        [&] { store_part(sums, m, n, has_whole_rows, overwrite); });
  }

  /// For a tile at an edge, or whose columns are scattered.
  void store_part(const Values& sums, Index m, Index n, Value has_whole_rows, Value overwrite) {
    for (const auto [i, sum] : llvm::enumerate(sums)) {
      code_.store_vector(sum, spill_, code_.index(static_cast<std::int64_t>(i) * tile_.lanes));
    }
    code_.loop((sizes_[rows] - m).at_most(tile_.height), [&](Index row) {
      const Index start = base_[c] + offset(rows, c, m + row);
      const auto store_in = [&](std::int64_t lanes) {
        const Index count = (sizes_[columns] - n).at_most(tile_.width());
        code_.loop(code_.index(0), count, code_.index(lanes), [&](Index column) {
          accumulate(code_.load_vector(lanes, spill_, row * tile_.width() + column),
                     start + offset(columns, c, n + column), overwrite);
        });
      };
      code_.branch(has_whole_rows, [&] { store_in(tile_.lanes); }, [&] { store_in(1); });
    });
  }

  void accumulate(Value sums, Index at, Value overwrite) {
    const std::int64_t lanes = mlir::cast<mlir::VectorType>(sums.getType()).getNumElements();
    code_.branch(
        overwrite, [&] { code_.store_vector(sums, memory_[c], at); },
        [&] {
          code_.store_vector(add(code_.load_vector(lanes, memory_[c], at), sums), memory_[c], at);
        });
  }

  /// Vectors run along the depth here, which is whole ones or has been filled up with zeros.
  void write_dots(const Strip& strip, Span n, Value overwrite) {
    const Index m = strip.first_row;
    code_.loop(n.count, [&](Index column) {
      const auto step = [&](Index turn, Values sums) {
        const Index k = turn * tile_.lanes;
        const Value right = code_.load_vector(tile_.lanes, packed_left_, column * row_pitch() + k);
        const Index place = place_in(strip, k);
        for (std::int64_t row = 0; row < tile_.height; ++row) {
          sums[row] = multiply_add(code_.load_vector(tile_.lanes, strip.rows[row], place), right,
                                   sums[row]);
        }
        return sums;
      };
      const Values sums = code_.fold(strip.k.count.ceil_div(tile_.lanes),
                                     Values(tile_.height, zeros()), step, LoopHint::leave);
      for (std::int64_t row = 0; row < tile_.height; ++row) {
        const auto in_any_order =
            product_.element.isFloat() ? arith::FastMathFlags::reassoc : arith::FastMathFlags::none;
        code_.store(
            vector::ReductionOp::create(code_, vector::CombiningKind::ADD, sums[row], in_any_order),
            spill_, code_.index(row));
      }
      const Index start = base_[c] + offset(columns, c, n.start + column);
      code_.loop((sizes_[rows] - m).at_most(tile_.height), [&](Index row) {
        accumulate(code_.load_vector(1, spill_, row), start + offset(rows, c, m + row), overwrite);
      });
    });
  }

  Code& code_;
  const Contraction& product_;
  const Method& method_;
  const Tile& tile_;
  const Machine& machine_;
  std::array<Value, matrix_count> memory_;
  Value table_;
  std::array<Index, group_count> sizes_;
  Value starts_at_zero_;
  Value is_shared_;
  Tables tables_;
  Index block_depth_;

  // Of the task and the matrix being written.
  Value packed_a_;
  Value packed_b_;
  Value packed_left_;
  Value spill_;
  Index first_row_;
  Index end_row_;
  std::array<Index, matrix_count> base_;
};

std::string routine_name(const Contraction& product, const Method& method) {
  const Tile& tile = method.tile;
  std::string name = "wattlab_multiply";
  for (const Factor& factor : product.factors) {
    name += "_" + spell(factor.stored);
    if (factor.cast != nullptr) name += "_" + factor.cast->getName().stripDialect().str();
  }
  return fmt::format("{}_{}_{}x{}{}{}{}{}{}_on_{}", name, spell(product.element), tile.height,
                     tile.width(), tile.leaves_columns ? "_and_dots" : "",
                     method.packs_a ? "" : (method.has_dense_a ? "_dense_a" : "_direct_a"),
                     method.packs_b ? "" : "_direct_b", method.prefetches_a ? "_prefetch_a" : "",
                     method.prefetches_b ? "_prefetch_b" : "", method.threads);
}

/// The number of turns of the innermost `loops` that follow one another in `operand`.
std::int64_t run_length(const Loops& loops, unsigned operand) {
  std::int64_t length = 1;
  for (const Loop& loop : llvm::reverse(loops)) {
    if (!loop.strides[operand].is(length) || !loop.extent.known()) break;
    length *= *loop.extent.known();
  }
  return length;
}

Method choose_method(const Contraction& product, const std::array<Loops, group_count>& loops,
                     const std::array<Index, group_count>& sizes, const Machine& machine) {
  const std::int64_t lanes = machine.lanes_of(product.element);
  const auto size = [&](Group group) { return double(sizes[group].known().value_or(1 << 30)); };
  // 0 for a factor that has to be packed.
  const auto run_in = [&](Matrix matrix, Group group) {
    const Factor& factor = product.factors[matrix];
    const bool goes_forwards = llvm::all_of(loops[depth], [&](const Loop& loop) {
      return loop.strides[factor.operand].known().value_or(-1) >= 0;
    });
    return factor.cast == nullptr && goes_forwards ? run_length(loops[group], factor.operand) : 0;
  };
  const std::int64_t run_a = run_in(a, depth);
  const std::int64_t run_b = run_in(b, columns);
  const bool has_few_rows = size(rows) <= few_rows;

  Method method{.packs_a = run_a < 2 || (size(columns) > few_columns && !has_few_rows)};
  method.tile = choose_tile({.lanes = lanes,
                             .registers = machine.vector_registers,
                             .max_height = method.packs_a ? machine.vector_registers : most_views,
                             .can_leave_columns = method.packs_a || run_a % lanes == 0,
                             .prefers_wide = has_few_rows && size(columns) <= few_columns},
                            sizes[rows].known(), sizes[columns].known());
  method.has_dense_a = !method.packs_a && double(run_a) == size(depth);
  method.prefetches_a =
      method.has_dense_a && size(rows) * size(depth) > 4 * double(method.block_size());
  if (method.packs_a || !has_few_rows || run_b < lanes) return method;
  method.prefetches_b = size(columns) * size(depth) > double(method.block_size());
  method.packs_b = size(columns) > few_columns || run_b % method.tile.width() != 0;
  return method;
}

}  // namespace

bool suits_packed_product(linalg::LinalgOp operation) {
  const auto product = match_contraction(operation);
  return product && product->element.getIntOrFloatBitWidth() >= 32;
}

void write_packed_product(linalg::LinalgOp operation, bool starts_at_zero, const Machine& machine) {
  const Contraction product = *match_contraction(operation);
  const std::array<unsigned, matrix_count> operands{product.factors[a].operand,
                                                    product.factors[b].operand, 2};
  Code code(operation);
  Nest nest(code, operation);
  nest.simplify();
  std::array<Loops, group_count> loops;
  for (const Loop& loop : nest.loops) loops[product.groups[loop.dimension]].push_back(loop);
  std::array<Index, group_count> sizes;
  for (int group = 0; group < group_count; ++group) sizes[group] = turns_of(code, loops[group]);

  const Tables tables(code, sizes);
  const Value table = code.allocate(code.getIndexType(), tables.end);
  linalg::FillOp::create(code, Value(code.index(0)), table);
  for (int group = 0; group < group_count; ++group) {
    for (int matrix = 0; matrix < matrix_count; ++matrix) {
      if (!Tables::has(group, matrix)) continue;
      const Index start = tables.start[group][matrix];
      if (group == batch) code.store(nest.origin.offsets[operands[matrix]], table, start);
      Index count = code.index(1);
      // An empty group has no room for the entries of its inner loops.
      const Index used = sizes[group].at_most(1);
      for (const Loop& loop : llvm::reverse(loops[group])) {
        extend_table(code, table, start, count * used, loop.extent * used,
                     loop.strides[operands[matrix]]);
        count = count * loop.extent;
      }
    }
  }

  // A matrix with no rows or columns has no element that a packed margin could read.
  const Index batches = sizes[batch] * sizes[rows].at_most(1) * sizes[columns].at_most(1);
  Method method = choose_method(product, loops, sizes, machine);
  // All threads or one, so that a module needs few versions of the routine.
  const int enough = std::min(machine.threads, 8);
  const Index shares = shares_in(code, operation, least_product_work, enough);
  method.threads = shares.known().value_or(enough) < enough ? 1 : machine.threads;
  code.branch(
      batches <= 0, [] {},
      [&] {
        code.call(routine_name(product, method),
                  {nest.memory[operands[a]], nest.memory[operands[b]], nest.memory[operands[c]],
                   table, sizes[batch], sizes[rows], sizes[columns], sizes[depth],
                   arith::ConstantOp::create(code, code.getBoolAttr(starts_at_zero)),
                   code.index(enough) <= shares},
                  [&](Code& inside, mlir::ValueRange in) {
                    Routine(inside, in, product, method, machine).write();
                  });
      });
}

}  // namespace wattlab::jit
