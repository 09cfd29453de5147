// Any contraction is a batch of matrix products once its loops are sorted into four groups: batch,
// rows, columns and depth. A table for each group gives the offset of each of its turns in each
// operand, so one routine serves every layout and convolution too, and is compiled once a module.
//
// The routine follows Goto and van de Geijn. A block of B is packed to stay in the second-level
// cache and a few rows of A to stay in the first, and a tile of C is summed in registers.

#include "core/jit/mlir/tune/contraction.h"

#include <fmt/format.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Func/IR/FuncOps.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "core/jit/mlir/ir.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace linalg = mlir::linalg;
namespace vector = mlir::vector;
using mlir::Value;
using mlir::func::FuncOp;

enum Group { batch, rows, columns, depth, group_count };
enum Matrix { a, b, c, matrix_count };

constexpr std::int64_t max_block_depth = 256;
constexpr std::int64_t tile_vectors = 2;
/// Tables are read a tile at a time, so each is followed by this many zeros.
constexpr std::int64_t table_margin = 64;

/// An input of the product.
struct Factor {
  unsigned operand = 0;
  mlir::Type stored;
  /// What widens it to the type of the sum, if anything.
  mlir::Operation* cast = nullptr;
};

struct Product {
  std::array<Factor, 2> factors;
  mlir::Type element;
  /// For each loop.
  llvm::SmallVector<Group> groups;
};

std::optional<Factor> match_factor(linalg::LinalgOp operation, Value value) {
  Factor factor{.cast = value.getDefiningOp()};
  if (factor.cast != nullptr) {
    if (!mlir::isa<arith::ExtFOp, arith::ExtSIOp, arith::ExtUIOp, arith::SIToFPOp, arith::UIToFPOp>(
            factor.cast)) {
      return std::nullopt;
    }
    value = factor.cast->getOperand(0);
  }
  const auto argument = mlir::dyn_cast<mlir::BlockArgument>(value);
  if (!argument || argument.getOwner() != operation.getBlock() || argument.getArgNumber() > 1) {
    return std::nullopt;
  }
  factor.operand = argument.getArgNumber();
  factor.stored = value.getType();
  const bool in_whole_bytes = value.getType().getIntOrFloatBitWidth() % 8 == 0;
  return in_whole_bytes ? std::optional(factor) : std::nullopt;
}

std::optional<Product> match_body(linalg::LinalgOp operation) {
  if (operation.getNumDpsInputs() != 2 || operation.getNumDpsInits() != 1 ||
      operation.getBlock()->getNumArguments() != 3 ||
      !llvm::all_of(operation->getOperandTypes(), llvm::IsaPred<mlir::MemRefType>)) {
    return std::nullopt;
  }
  const Value total = operation.getBlock()->getArgument(2);
  const mlir::Type type = total.getType();
  mlir::Operation* sum = operation.getBlock()->back().getOperand(0).getDefiningOp();
  if (!(type.isF32() || type.isF64() || type.isInteger(32) || type.isInteger(64)) ||
      !mlir::isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
      !llvm::is_contained(sum->getOperands(), total)) {
    return std::nullopt;
  }
  mlir::Operation* term = sum->getOperand(sum->getOperand(0) == total ? 1 : 0).getDefiningOp();
  if (!mlir::isa_and_present<arith::MulFOp, arith::MulIOp>(term)) return std::nullopt;
  const auto left = match_factor(operation, term->getOperand(0));
  const auto right = match_factor(operation, term->getOperand(1));
  if (!left || !right) return std::nullopt;
  return Product{{*left, *right}, type};
}

std::optional<Product> match(linalg::LinalgOp operation) {
  std::optional<Product> product = match_body(operation);
  if (!product) return std::nullopt;
  const auto maps = operation.getIndexingMapsArray();
  const auto extents = operation.getStaticLoopRanges();
  const auto moves = [&](Matrix matrix, unsigned loop) {
    return maps[product->factors[matrix].operand].isFunctionOfDim(loop);
  };
  // Vectors run along the output's last dimension, and B is the factor that has it.
  for (const mlir::AffineExpr result : llvm::reverse(maps[c].getResults())) {
    const auto last = mlir::dyn_cast<mlir::AffineDimExpr>(result);
    if (!last || extents[last.getPosition()] == 1) continue;
    if (moves(a, last.getPosition())) std::swap(product->factors[a], product->factors[b]);
    if (moves(a, last.getPosition())) return std::nullopt;
    break;
  }

  std::array<double, group_count> sizes{1, 1, 1, 1};
  for (unsigned loop = 0; loop < extents.size(); ++loop) {
    Group group = moves(a, loop) ? rows : columns;
    if (moves(a, loop) == moves(b, loop)) group = batch;
    if (!maps[c].isFunctionOfDim(loop)) group = depth;
    product->groups.push_back(group);
    sizes[group] *= mlir::ShapedType::isDynamic(extents[loop]) ? 1e6 : double(extents[loop]);
  }
  const bool pays = sizes[rows] >= 4 && sizes[columns] >= 4 && sizes[depth] >= 2 &&
                    sizes[rows] * sizes[columns] * sizes[depth] >= 2048;
  return pays ? product : std::nullopt;
}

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

/// Calls the private function `name`, which `write` first fills in if the module lacks it.
void call(Code& code, const std::string& name, const Values& arguments,
          llvm::function_ref<void(Code&, mlir::ValueRange)> write) {
  auto module = code.getBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  auto function = module.lookupSymbol<FuncOp>(name);
  if (!function) {
    Code inside(module);
    inside.setLoc(code.getLoc());
    inside.setInsertionPointToEnd(module.getBody());
    function = FuncOp::create(inside, name,
                              code.getFunctionType(mlir::ValueRange(arguments).getTypes(), {}));
    function.setPrivate();
    function->setAttr("passthrough", code.getStrArrayAttr({"noinline"}));
    inside.setInsertionPointToStart(function.addEntryBlock());
    write(inside, function.getArguments());
    mlir::func::ReturnOp::create(inside);
  }
  mlir::func::CallOp::create(code, function, arguments);
}

/// The table at `start` has `count` entries. This repeats them for each turn of an outer loop.
void extend_table(Code& caller, Value table, Index start, Index count, Index turns, Index stride) {
  call(caller, "wattlab_extend_table", {table, start, count, turns, stride},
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

/// True if the `count` offsets at `at` follow one another in memory.
Value is_run(Code& code, Value table, Index at, std::int64_t count) {
  const Value offsets = code.load_vector(count, table, at);
  const auto type = mlir::cast<mlir::VectorType>(offsets.getType());
  const Value steps = arith::ConstantOp::create(
      code, code.getIndexVectorAttr(llvm::to_vector(llvm::seq<std::int64_t>(count))));
  const Value first = vector::BroadcastOp::create(code, type, code.load(table, at));
  const Value equal = arith::CmpIOp::create(code, arith::CmpIPredicate::eq, offsets,
                                            arith::AddIOp::create(code, first, steps));
  return vector::ReductionOp::create(code, vector::CombiningKind::AND, equal);
}

/// A stretch of a table.
struct Span {
  Index start;
  Index count;
};

/// The shape of the tile of C that is kept in registers.
struct Tile {
  Tile(mlir::Type element, const Machine& machine)
      : lanes(machine.vector_bytes * 8 / element.getIntOrFloatBitWidth()),
        height(machine.vector_registers >= 32 ? 12 : 6),
        width(lanes * tile_vectors) {}

  std::int64_t lanes;
  std::int64_t height;
  std::int64_t width;
};

/// Writes the function that multiplies, for one choice of types and threads.
class Routine {
 public:
  /// `in` is A, B, C, the tables, the size of each group, and whether C starts at zero.
  Routine(Code& code, mlir::ValueRange in, const Product& product, const Machine& machine)
      : code_(code),
        product_(product),
        tile_(product.element, machine),
        block_elements_(machine.vector_bytes * 8192 * 8 / product.element.getIntOrFloatBitWidth()),
        memory_{in[0], in[1], in[2]},
        table_(in[3]),
        sizes_{Index(code, in[4]), Index(code, in[5]), Index(code, in[6]), Index(code, in[7])},
        starts_at_zero_(in[8]),
        tables_(code, sizes_) {}

  /// Threads take columns where there are enough, since those that take rows each pack all of B.
  void write(int threads) {
    constexpr std::int64_t enough_columns = 96;
    Index column_parts = code_.index(1);
    for (int parts = 2; parts <= threads; ++parts) {
      if (threads % parts != 0) continue;
      const Value enough = code_.index(parts * enough_columns) <= sizes_[batch] * sizes_[columns];
      column_parts = code_.select(enough, code_.index(parts), column_parts);
    }
    const Index row_parts = code_.index(threads) / column_parts;
    const Index panels = sizes_[columns].ceil_div(tile_.width).at_least(1);
    const Index strips = sizes_[rows].ceil_div(tile_.height);
    const Index blocks = sizes_[depth].ceil_div(max_block_depth).at_least(1);
    block_depth_ = sizes_[depth].ceil_div(blocks).at_least(1);

    code_.tasks(threads, [&](Index task) {
      packed_a_ = code_.allocate(product_.element, code_.index(tile_.height * row_pitch()));
      packed_b_ = code_.allocate(product_.element, code_.index(block_elements_));
      spill_ = code_.allocate(product_.element, code_.index(tile_.height * tile_.width));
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
  std::int64_t row_pitch() const { return max_block_depth + tile_.width; }

  Index offset(Group group, Matrix matrix, Index turn) {
    return {code_, code_.load(table_, tables_.start[group][matrix] + turn)};
  }

  /// A panel is as many columns as a tile has.
  void write_panels(Index first, Index end) {
    const Index most = code_.index(block_elements_ / tile_.width) / block_depth_;
    const Index step = (end - first).ceil_div((end - first).ceil_div(most).at_least(1)).at_least(1);
    code_.loop(first, end, step, [&](Index panel) {
      // With no depth there is still one block, which writes the zeros.
      code_.loop(code_.index(0), sizes_[depth].at_least(1), block_depth_, [&](Index k) {
        write_block({panel * tile_.width, (end - panel).at_most(step) * tile_.width},
                    {k, (sizes_[depth] - k).at_most(block_depth_)});
      });
    });
  }

  void write_block(Span n, Span k) {
    pack(b, {tables_.start[columns][b] + n.start, n.count},
         {tables_.start[depth][b] + k.start, k.count}, packed_b_, k.count,
         code_.index(tile_.width));
    const Value overwrite = arith::AndIOp::create(code_, starts_at_zero_, k.start <= 0);
    code_.loop(first_row_, end_row_, code_.index(tile_.height), [&](Index m) {
      pack(a, {tables_.start[depth][a] + k.start, k.count},
           {tables_.start[rows][a] + m, code_.index(tile_.height)}, packed_a_, code_.index(1),
           code_.index(row_pitch()));
      code_.loop(code_.index(0), n.count, code_.index(tile_.width), [&](Index column) {
        write_tile(m, n.start + column, column * k.count, k.count, overwrite);
      });
    });
  }

  /// Copies a matrix in chunks as wide as a tile. The chunk at `x` of line `y` goes to
  /// `x × x_pitch + y × y_pitch`.
  void pack(Matrix matrix, Span x, Span y, Value packed, Index x_pitch, Index y_pitch) {
    const Factor& factor = product_.factors[matrix];
    const std::string name = fmt::format(
        "wattlab_pack_{}_{}{}", spell(factor.stored), spell(product_.element),
        factor.cast != nullptr ? "_" + factor.cast->getName().stripDialect().str() : "");
    call(code_, name,
         {memory_[matrix], base_[matrix], table_, x.start, x.count, y.start, y.count, packed,
          x_pitch, y_pitch},
         [&](Code& code, mlir::ValueRange in) { write_pack(code, in, factor); });
  }

  void write_pack(Code& code, mlir::ValueRange in, const Factor& factor) const {
    const auto index = [&](int number) { return Index(code, in[number]); };
    const Value source = in[0];
    const Value table = in[2];
    const auto widened = [&](Value value) -> Value {
      if (factor.cast == nullptr) return value;
      auto lanes = mlir::dyn_cast<mlir::VectorType>(value.getType());
      const mlir::Type type = lanes ? mlir::Type(lanes.clone(product_.element)) : product_.element;
      return code
          .OpBuilder::create(code.getLoc(), factor.cast->getName().getIdentifier(), value, type)
          ->getResult(0);
    };
    // Copies `count` elements of each line, from the table's entry `x` on, to `to` on.
    const auto copy = [&](Index x, Index to, std::int64_t count, bool in_one_run) {
      llvm::SmallVector<Index> along;
      for (std::int64_t i = 0; i < (in_one_run ? 1 : count); ++i) {
        along.push_back(index(1) + Index(code, code.load(table, x + i)));
      }
      code.loop(index(6), [&](Index y) {
        const Index line(code, code.load(table, index(5) + y));
        const Index at = to + y * index(9);
        if (in_one_run) {
          code.store_vector(widened(code.load_vector(count, source, line + along[0])), in[7], at);
          return;
        }
        for (std::int64_t i = 0; i < count; ++i) {
          code.store(widened(code.load(source, line + along[i])), in[7], at + i);
        }
      });
    };
    // A scattered chunk goes in pieces, so that the lines it reads at once fit one set of the
    // cache.
    const std::int64_t piece = std::min<std::int64_t>(tile_.width, 4);
    const auto copy_pieces = [&](Index x, Index to) {
      code.loop(code.index(0), code.index(tile_.width), code.index(piece), [&](Index i) {
        code.branch(
            is_run(code, table, x + i, piece), [&] { copy(x + i, to + i, piece, true); },
            [&] { copy(x + i, to + i, piece, false); });
      });
    };
    code.loop(code.index(0), index(4), code.index(tile_.width), [&](Index chunk) {
      const Index x = index(3) + chunk;
      const Index to = chunk * index(8);
      code.branch(
          is_run(code, table, x, tile_.width), [&] { copy(x, to, tile_.width, true); },
          [&] { copy_pieces(x, to); });
    });
  }

  Value add(Value left, Value right) {
    if (product_.element.isInteger()) return arith::AddIOp::create(code_, left, right);
    return arith::AddFOp::create(code_, left, right);
  }

  Value multiply_add(Value left, Value right, Value sum) {
    if (product_.element.isInteger()) return add(sum, arith::MulIOp::create(code_, left, right));
    return vector::FMAOp::create(code_, left, right, sum);
  }

  Values sum_tile(Index panel, Index turns) {
    const auto type = mlir::VectorType::get({tile_.lanes}, product_.element);
    const Values zeros(tile_.height * tile_vectors,
                       arith::ConstantOp::create(code_, code_.getZeroAttr(type)));
    const auto step = [&](Index k, Values sums) {
      Values right;
      for (std::int64_t v = 0; v < tile_vectors; ++v) {
        right.push_back(
            code_.load_vector(tile_.lanes, packed_b_, panel + k * tile_.width + v * tile_.lanes));
      }
      for (std::int64_t row = 0; row < tile_.height; ++row) {
        const Value left =
            vector::BroadcastOp::create(code_, type, code_.load(packed_a_, k + row * row_pitch()));
        for (std::int64_t v = 0; v < tile_vectors; ++v) {
          Value& sum = sums[row * tile_vectors + v];
          sum = multiply_add(left, right[v], sum);
        }
      }
      return sums;
    };
    return code_.fold(turns, zeros, step, LoopHint::unroll);
  }

  void write_tile(Index m, Index n, Index panel, Index turns, Value overwrite) {
    const Index corner = base_[c] + offset(columns, c, n);
    const auto row_at = [&](std::int64_t row) { return corner + offset(rows, c, m + row); };
    for (std::int64_t row = 0; row < tile_.height; ++row) {
      mlir::memref::PrefetchOp::create(code_, memory_[c], Value(row_at(row) + (tile_.width - 1)),
                                       true, 3, true);
    }
    const Values sums = sum_tile(panel, turns);
    const auto store_whole = [&](bool adds) {
      for (std::int64_t row = 0; row < tile_.height; ++row) {
        const Index start = row_at(row);
        for (std::int64_t v = 0; v < tile_vectors; ++v) {
          const Index at = start + v * tile_.lanes;
          Value sum = sums[row * tile_vectors + v];
          if (adds) sum = add(code_.load_vector(tile_.lanes, memory_[c], at), sum);
          code_.store_vector(sum, memory_[c], at);
        }
      }
    };
    const Value inside = arith::AndIOp::create(code_, m + tile_.height <= sizes_[rows],
                                               n + tile_.width <= sizes_[columns]);
    const Value dense = is_run(code_, table_, tables_.start[columns][c] + n, tile_.width);
    code_.branch(
        arith::AndIOp::create(code_, inside, dense),
        [&] { code_.branch(overwrite, [&] { store_whole(false); }, [&] { store_whole(true); }); },
        [&] { store_part(sums, m, n, overwrite); });
  }

  /// For a tile at an edge, or whose columns are scattered.
  void store_part(const Values& sums, Index m, Index n, Value overwrite) {
    for (const auto [i, sum] : llvm::enumerate(sums)) {
      code_.store_vector(sum, spill_, code_.index(static_cast<std::int64_t>(i) * tile_.lanes));
    }
    code_.loop((sizes_[rows] - m).at_most(tile_.height), [&](Index row) {
      const Index start = base_[c] + offset(rows, c, m + row);
      code_.loop((sizes_[columns] - n).at_most(tile_.width), [&](Index column) {
        const Index at = start + offset(columns, c, n + column);
        const Value sum = code_.load(spill_, row * tile_.width + column);
        code_.branch(
            overwrite, [&] { code_.store(sum, memory_[c], at); },
            [&] { code_.store(add(code_.load(memory_[c], at), sum), memory_[c], at); });
      });
    });
  }

  Code& code_;
  const Product& product_;
  Tile tile_;
  /// The size of packed B: about half of the second-level cache of a core with such vectors.
  std::int64_t block_elements_;
  std::array<Value, matrix_count> memory_;
  Value table_;
  std::array<Index, group_count> sizes_;
  Value starts_at_zero_;
  Tables tables_;
  Index block_depth_;

  // Of the task and the matrix being written.
  Value packed_a_;
  Value packed_b_;
  Value spill_;
  Index first_row_;
  Index end_row_;
  std::array<Index, matrix_count> base_;
};

std::string routine_name(const Product& product, int threads) {
  std::string name = "wattlab_multiply";
  for (const Factor& factor : product.factors) {
    name += "_" + spell(factor.stored);
    if (factor.cast != nullptr) name += "_" + factor.cast->getName().stripDialect().str();
  }
  return fmt::format("{}_{}_on_{}", name, spell(product.element), threads);
}

}  // namespace

bool is_contraction(linalg::LinalgOp operation) { return match(operation).has_value(); }

void write_contraction(linalg::LinalgOp operation, bool starts_at_zero, const Machine& machine) {
  const Product product = *match(operation);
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
  code.branch(
      batches <= 0, [] {},
      [&] {
        call(code, routine_name(product, machine.threads),
             {nest.memory[operands[a]], nest.memory[operands[b]], nest.memory[operands[c]], table,
              sizes[batch], sizes[rows], sizes[columns], sizes[depth],
              arith::ConstantOp::create(code, code.getBoolAttr(starts_at_zero))},
             [&](Code& inside, mlir::ValueRange in) {
               Routine(inside, in, product, machine).write(machine.threads);
             });
      });
}

}  // namespace wattlab::jit
