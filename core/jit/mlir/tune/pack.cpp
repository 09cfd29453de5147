#include "core/jit/mlir/tune/pack.h"

#include <fmt/format.h>
#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace vector = mlir::vector;
using mlir::Value;

Value lane_numbers(Code& code, std::int64_t lanes) {
  return arith::ConstantOp::create(
      code, code.getIndexVectorAttr(llvm::to_vector(llvm::seq<std::int64_t>(lanes))));
}

Value compare_lanes(Code& code, Value lanes, arith::CmpIPredicate predicate, Value scalar) {
  return arith::CmpIOp::create(code, predicate, lanes,
                               vector::BroadcastOp::create(code, lanes.getType(), scalar));
}

Value in_all_lanes(Code& code, Value mask) {
  return vector::ReductionOp::create(code, vector::CombiningKind::AND, mask);
}

/// For each lane, where a vector would have to start to have that lane's element in it.
Value starts_of(Code& code, Value table, Index at, std::int64_t lanes) {
  return arith::SubIOp::create(code, code.load_vector(lanes, table, at), lane_numbers(code, lanes));
}

class Packer {
 public:
  Packer(Code& code, const Packing& packing, const Machine& machine)
      : code_(code),
        p_(packing),
        element_(mlir::getElementTypeOrSelf(packing.packed)),
        lanes_(machine.lanes_of(element_)),
        has_masked_loads_(
            machine.vector_bytes >=
            (mlir::getElementTypeOrSelf(packing.source).getIntOrFloatBitWidth() >= 32 ? 32 : 64)) {}

  void write() {
    const Index dense = dense_length();
    // Line by line, since the processor fetches ahead only along one.
    const Index first = offset_at(code_.index(0));
    for_each_line([&](Index from, Index to) {
      code_.loop(code_.index(0), dense, code_.index(p_.width), [&](Index x) {
        for (std::int64_t lane = 0; lane < p_.width; lane += lanes_) {
          store(code_.load_vector(lanes_, p_.source, from + first + x + lane),
                to + x * p_.x_pitch + lane);
        }
      });
    });
    code_.loop(dense, p_.x.count, code_.index(p_.width), [&](Index x) { copy_chunk(x); });
  }

 private:
  Index offset_at(Index x) { return {code_, code_.load(p_.table, p_.x.start + x)}; }

  /// How far the whole chunks at the start follow one another in memory.
  Index dense_length() {
    const Index first = offset_at(code_.index(0));
    const auto step = [&](Index chunk, const Values& so_far) -> Values {
      const Index x = chunk * p_.width;
      const Index length(code_, so_far.front());
      const Value goes_on = in_all_lanes(
          code_, compare_lanes(code_, starts_of(code_, p_.table, p_.x.start + x, p_.width),
                               arith::CmpIPredicate::eq, first + x));
      return {
          code_.select(arith::AndIOp::create(code_, goes_on, x <= length), x + p_.width, length)};
    };
    return {code_,
            code_.fold(p_.x.count / p_.width, {code_.index(0)}, step, LoopHint::leave).front()};
  }

  void for_each_line(llvm::function_ref<void(Index from, Index to)> copy) {
    code_.loop(p_.y.count, [&](Index y) {
      copy(p_.base + Index(code_, code_.load(p_.table, p_.y.start + y)), y * p_.y_pitch);
    });
  }

  Value widened(Value value) {
    if (p_.cast == nullptr) return value;
    auto lanes = mlir::dyn_cast<mlir::VectorType>(value.getType());
    const mlir::Type type = lanes ? mlir::Type(lanes.clone(element_)) : element_;
    return code_.OpBuilder::create(code_.getLoc(), p_.cast->getName().getIdentifier(), value, type)
        ->getResult(0);
  }

  void store(Value lanes, Index to) { code_.store_vector(widened(lanes), p_.packed, to); }

  Value zeros(std::int64_t lanes) {
    const auto type = mlir::VectorType::get({lanes}, mlir::getElementTypeOrSelf(p_.source));
    return arith::ConstantOp::create(code_, code_.getZeroAttr(type));
  }

  void copy_chunk(Index x) {
    const Index place = x * p_.x_pitch;
    const auto by_vectors = [&] {
      code_.loop(code_.index(0), code_.index(p_.width), code_.index(lanes_), [&](Index lane) {
        copy_if_run(x + lane, place + lane, lanes_, [&] { copy_pieces(x + lane, place + lane); });
      });
    };
    if (!has_masked_loads_) return by_vectors();
    copy_runs(x, place, 2, [&] { copy_runs(x, place, 4, by_vectors); });
  }

  void copy_if_run(Index x, Index place, std::int64_t count, llvm::function_ref<void()> otherwise) {
    const Index first = offset_at(x);
    code_.branch(
        arith::AndIOp::create(code_, x + count <= p_.x.count,
                              is_run(code_, p_.table, p_.x.start + x, count)),
        [&] {
          for_each_line([&](Index from, Index to) {
            store(code_.load_vector(count, p_.source, from + first), to + place);
          });
        },
        otherwise);
  }

  /// The masked loads that make up a vector, each with where it starts.
  struct Runs {
    llvm::SmallVector<std::pair<Index, Value>> loads;
    /// The lanes that they give, or that are past the end.
    Value covered;
  };

  Runs find_runs(Index x, int runs) {
    const Index count = (p_.x.count - x).at_most(lanes_);
    const Value starts = starts_of(code_, p_.table, p_.x.start + x, lanes_);
    const Value numbers = lane_numbers(code_, lanes_);
    const Value wanted = compare_lanes(code_, numbers, arith::CmpIPredicate::slt, count);
    Runs found{.covered = compare_lanes(code_, numbers, arith::CmpIPredicate::sge, count)};
    for (int run = 0; run < runs; ++run) {
      const Index lane = (count - 1).at_least(0) * run / (runs - 1);
      const Index start = offset_at(x + lane) - lane;
      const Value mask = arith::AndIOp::create(
          code_, wanted, compare_lanes(code_, starts, arith::CmpIPredicate::eq, start));
      found.covered = arith::OrIOp::create(code_, found.covered, mask);
      found.loads.emplace_back(start, mask);
    }
    return found;
  }

  /// A vector that spans a few rows of an image takes one masked load for each.
  void copy_runs(Index x, Index place, int runs, llvm::function_ref<void()> otherwise) {
    llvm::SmallVector<Runs> vectors;
    Value covered;
    for (std::int64_t lane = 0; lane < p_.width; lane += lanes_) {
      const Value own = vectors.emplace_back(find_runs(x + lane, runs)).covered;
      covered = covered ? arith::AndIOp::create(code_, covered, own) : own;
    }
    const auto copy = [&](Index from, Index to) {
      to = to + place;
      for (const Runs& one : vectors) {
        Value lanes = zeros(lanes_);
        for (const auto& [start, mask] : one.loads) {
          lanes = vector::MaskedLoadOp::create(code_, lanes.getType(), p_.source,
                                               Value(from + start), mask, lanes);
        }
        store(lanes, to);
        to = to + lanes_;
      }
    };
    code_.branch(in_all_lanes(code_, covered), [&] { for_each_line(copy); }, otherwise);
  }

  /// So few at a time that the lines which they read fit one set of the cache.
  void copy_pieces(Index first, Index place) {
    const std::int64_t piece = std::min<std::int64_t>(lanes_, 4);
    code_.loop(code_.index(0), code_.index(lanes_), code_.index(piece), [&](Index i) {
      const Index x = first + i;
      copy_if_run(x, place + i, piece, [&] {
        const Value wanted = compare_lanes(code_, lane_numbers(code_, piece),
                                           arith::CmpIPredicate::slt, p_.x.count - x);
        const auto offsets = llvm::map_to_vector(
            llvm::seq(piece), [&](std::int64_t lane) { return offset_at(x + lane); });
        for_each_line([&](Index from, Index to) {
          Value lanes = zeros(piece);
          for (const std::int64_t lane : llvm::seq(piece)) {
            lanes = vector::InsertOp::create(code_, code_.load(p_.source, from + offsets[lane]),
                                             lanes, lane);
          }
          store(arith::SelectOp::create(code_, wanted, lanes, zeros(piece)), to + place + i);
        });
      });
    });
  }

  Code& code_;
  const Packing& p_;
  mlir::Type element_;
  std::int64_t lanes_;
  bool has_masked_loads_;
};

}  // namespace

Value is_run(Code& code, Value table, Index at, std::int64_t count) {
  return in_all_lanes(code, compare_lanes(code, starts_of(code, table, at, count),
                                          arith::CmpIPredicate::eq, code.load(table, at)));
}

void write_packing(Code& code, const Packing& p, const Machine& machine) {
  const std::string name =
      fmt::format("wattlab_pack_{}_{}_{}{}", p.width, spell(mlir::getElementTypeOrSelf(p.source)),
                  spell(mlir::getElementTypeOrSelf(p.packed)),
                  p.cast != nullptr ? "_" + p.cast->getName().stripDialect().str() : "");
  code.call(
      name,
      {p.source, p.base, p.table, p.x.start, p.x.count, p.y.start, p.y.count, p.packed, p.x_pitch,
       p.y_pitch},
      [&](Code& inside, mlir::ValueRange in) {
        const auto index = [&](int number) { return Index(inside, in[number]); };
        const Packing own{
            in[0],    index(1), in[2], {index(3), index(4)}, {index(5), index(6)}, in[7], p.width,
            index(8), index(9), p.cast};
        Packer(inside, own, machine).write();
      });
}

}  // namespace wattlab::jit
