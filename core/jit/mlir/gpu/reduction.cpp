// A team of threads takes a row through all steps. Each reduction is a pass over the row, and the
// stores are one more. A row that does not fit in the team's registers is read again in each pass.

#include <fmt/format.h>

#include "core/jit/mlir/gpu/elements.h"
#include "core/jit/mlir/gpu/schedules.h"
#include "core/jit/mlir/gpu/teams.h"

namespace wattlab::jit::grids {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

/// Several for each multiprocessor of the largest GPUs.
constexpr std::int64_t enough_blocks = 1024;
constexpr std::int64_t fewest_parts = 4;

Value identity_of(Code& code, mlir::Operation* combiner) {
  const auto constant = [&](mlir::TypedAttr value) -> Value {
    return arith::ConstantOp::create(code, value);
  };
  auto type = mlir::dyn_cast<mlir::FloatType>(total_type(combiner));
  if (mlir::isa<arith::AddFOp, arith::MulFOp>(combiner)) {
    return constant(code.getFloatAttr(type, mlir::isa<arith::AddFOp>(combiner) ? -0.0 : 1));
  }
  // Upstream would start from an infinity, which is NaN in a type that has none.
  if (mlir::isa<arith::MaximumFOp, arith::MinimumFOp>(combiner) &&
      !llvm::APFloat::semanticsHasInf(type.getFloatSemantics())) {
    const bool is_negative = mlir::isa<arith::MaximumFOp>(combiner);
    return constant(
        code.getFloatAttr(type, llvm::APFloat::getLargest(type.getFloatSemantics(), is_negative)));
  }
  return constant(*arith::getNeutralElement(combiner));
}

class Reduction {
 public:
  Reduction(Code& code, const Fusion& fusion, const Space& space, const Teams& teams)
      : code_(code),
        fusion_(fusion),
        space_(space),
        teams_(teams),
        rows_(turns_of(code, space.rows)),
        length_(turns_of(code, space.columns)) {}

  void write() {
    const Index parts = (code_.index(enough_blocks) / blocks().at_least(1))
                            .at_most(length_ / (teams_.elements_at_once() * 2));
    if (teams_.holds_row || !fusion_.can_split_rows()) return write_whole();
    either(code_, parts <= fewest_parts - 1, [&] { write_whole(); }, [&] { write_split(parts); });
  }

 private:
  using Pass = llvm::function_ref<Values(llvm::MutableArrayRef<Elements>, Values)>;

  /// The row that a thread works on, and the part of it.
  struct Row {
    Thread& thread;
    Index number;
    Index member;
    Point point;
    Elements values;
    Index begin;
    Index length;
    std::vector<Elements> held;
  };

  Index teams_in_block() const { return code_.index(teams_.block) / teams_.size; }
  Index blocks() const { return rows_.ceil_div(teams_in_block() * teams_.turns); }

  std::string method(std::string_view name) const {
    const auto size = teams_.size.known();
    if (size == 1) return fmt::format("{}, a thread for each result", name);
    return fmt::format("{}, {} threads for each result", name,
                       size ? std::to_string(*size) : fmt::format("up to {}", teams_.block));
  }

  Row row_at(Thread& thread, Index group) {
    const Index team = thread.number / (teams_.size * teams_.stride) * teams_.stride +
                       thread.number % teams_.stride;
    const Index number = group * teams_in_block() + team;
    const auto in_block = (teams_in_block() * teams_.turns).known();
    const Value active = in_block ? inside(number, rows_, *in_block) : number + 1 <= rows_;
    const Point point = advance(code_, space_.origin, space_.rows, number);
    Row row{thread,
            number,
            thread.number / teams_.stride % teams_.size,
            point,
            Elements(thread, fusion_, {point, active}),
            code_.index(0),
            length_};
    // Before the team first meets, so that no member reads what another has already replaced.
    for (const auto [stream, described] : llvm::enumerate(fusion_.streams)) {
      if (!described.per_element) row.values.load_for({Origin::stream, unsigned(stream)});
    }
    return row;
  }

  std::vector<Elements> elements_from(Row& row, Index first) {
    const auto at_once = teams_.elements_at_once().known();
    std::vector<Elements> places;
    places.reserve(teams_.vectors);
    for (std::int64_t i = 0; i < teams_.vectors; ++i) {
      const Index along = first + (teams_.size * i + row.member) * teams_.width;
      const Index column = row.begin + along;
      const auto length = row.length.known();
      const bool is_whole = at_once && length &&
                            (*length % *at_once == 0 ||
                             (teams_.holds_row && *at_once / teams_.vectors * (i + 1) <= *length));
      const Value active =
          both(code_, row.values.active(), is_whole ? nullptr : along + 1 <= row.length);
      Elements& elements =
          places.emplace_back(row.thread, fusion_,
                              Elements::Place{advance(code_, row.point, space_.columns, column),
                                              active, &space_.columns.back(), teams_.width},
                              &row.values);
      for (const auto [stream, copy] : llvm::zip(teams_.staged, copies_)) {
        elements.redirect(stream, copy, column);
      }
    }
    return places;
  }

  Values sweep(Row& row, const Values& start, Pass pass) {
    if (teams_.holds_row) {
      if (row.held.empty()) row.held = elements_from(row, code_.index(0));
      return pass(row.held, start);
    }
    const Index at_once = teams_.elements_at_once();
    const auto turn = [&](Index number, Values totals) {
      auto places = elements_from(row, number * at_once);
      return pass(places, std::move(totals));
    };
    const Index turns = row.length.ceil_div(at_once);
    if (!start.empty()) return code_.fold(turns, start, turn, LoopHint::leave);
    code_.loop(turns, [&](Index number) { turn(number, {}); });
    return {};
  }

  Values identities(const Step& step) {
    return llvm::map_to_vector(step.combiners,
                               [&](mlir::Operation* each) { return identity_of(code_, each); });
  }

  Values join(Row& row, const Step& step, Values totals) {
    for (auto [total, combiner] : llvm::zip(totals, step.combiners)) {
      total = reduce_in_team(row.thread, teams_, combiner, total);
    }
    return totals;
  }

  Values reduce(Row& row, const Step& step) {
    const auto add = [&](llvm::MutableArrayRef<Elements> places, Values totals) {
      for (Elements& elements : places) elements.load_inputs(step);
      for (Elements& elements : places) {
        const auto results = elements.compute(step);
        for (auto [total, combiner, terms] : llvm::zip(totals, step.combiners, results)) {
          Value sum = total;
          for (const Value term : terms) {
            sum = combine(code_, combiner, sum, as_type(code_, term, sum.getType()));
          }
          total = elements.active() ? arith::SelectOp::create(code_, elements.active(), sum, total)
                                    : sum;
        }
      }
      return totals;
    };
    return join(row, step, sweep(row, identities(step), add));
  }

  void write_steps(Row& row, llvm::function_ref<Values(const Step&)> totals_of) {
    for (const auto [number, step] : llvm::enumerate(fusion_.steps)) {
      if (step.level == Level::row) row.values.get({Origin::step, unsigned(number)});
      if (step.level != Level::reduction) continue;
      code_.setLoc(step.operation.getLoc());
      const auto totals =
          llvm::map_to_vector(totals_of(step), [](Value total) { return Values{total}; });
      finish_reduction(code_, fusion_, row.values, number, totals);
    }
    const auto stored = [&](bool per_element) {
      return space_.streams_where(
          [&](const Stream& stream) { return stream.stored && stream.per_element == per_element; });
    };
    if (!stored(true).empty()) {
      sweep(row, {}, [&](llvm::MutableArrayRef<Elements> places, const Values&) {
        store_all(fusion_, places, stored(true));
        return Values();
      });
    }
    when(code_, row.member <= 0, [&] { store_all(fusion_, row.values, stored(false)); });
  }

  void stage(Thread& thread) {
    for (const unsigned stream : teams_.staged) {
      const Value copy =
          copies_.emplace_back(thread.shared(fusion_.streams[stream].element(), *length_.known()));
      const auto move = [&](Index column) {
        const Index at = advance(code_, space_.origin, space_.columns, column).offsets[stream];
        store_aligned(code_, load_aligned(code_, thread.memory[stream], at, teams_.width), copy,
                      column);
      };
      code_.loop(thread.number * teams_.width, length_, code_.index(teams_.block * teams_.width),
                 move);
    }
    if (!copies_.empty()) thread.barrier();
  }

  void write_whole() {
    const char* name = fusion_.can_split_rows() ? "reduction" : "fused reduction";
    launch(code_, fusion_, method(name), blocks(), teams_.block, [&](Thread& thread) {
      stage(thread);
      code_.loop(code_.index(teams_.turns), [&](Index turn) {
        Row row = row_at(thread, thread.block * teams_.turns + turn);
        write_steps(row, [&](const Step& step) { return reduce(row, step); });
        // The next turn uses the same shared memory for its totals.
        if (teams_.turns > 1) thread.barrier();
      });
    });
  }

  /// At the start of the function, so that its data can stay on the device.
  Value allocate_totals(mlir::Type element, std::int64_t count) {
    const mlir::OpBuilder::InsertionGuard guard(code_);
    auto function = fusion_.steps[0].operation->getParentOfType<mlir::FunctionOpInterface>();
    code_.setInsertionPointToStart(&function.front());
    return mlir::memref::AllocOp::create(code_, mlir::MemRefType::get({count}, element));
  }

  /// One kernel reduces parts of each row, and a second their totals. That needs no atomics, so
  /// each launch gives the same bits.
  void write_split(Index parts) {
    const Step& step = fusion_.steps[fusion_.seed];
    // Rows this long have a block's threads to themselves, but for `stride` rows side by side.
    const std::int64_t count = (rows_ * parts).known().value_or(enough_blocks * teams_.stride);
    const Values partial = llvm::map_to_vector(step.combiners, [&](mlir::Operation* combiner) {
      return allocate_totals(total_type(combiner), count);
    });
    const Index at_once = teams_.elements_at_once();
    const Index share = length_.ceil_div(parts).ceil_div(at_once) * at_once;
    launch(code_, fusion_, method("reduction of parts of rows"), blocks() * parts, teams_.block,
           [&](Thread& thread) {
             const Index part = thread.block % parts;
             Row row = row_at(thread, thread.block / parts);
             row.begin = (part * share).at_most(length_);
             row.length = (length_ - row.begin).at_most(share);
             const Values totals = reduce(row, step);
             when(code_, both(code_, row.values.active(), row.member <= 0), [&] {
               for (const auto [total, memory] : llvm::zip(totals, partial)) {
                 code_.store(total, memory, row.number * parts + part);
               }
             });
           });

    teams_ = {code_.index(warp_size)};
    launch(code_, fusion_, method("reduction of the parts"), blocks(), teams_.block,
           [&](Thread& thread) {
             Row row = row_at(thread, thread.block);
             const auto add = [&](Index turn, Values totals) {
               const Index part = turn * warp_size + row.member;
               const Value active = both(code_, row.values.active(), part + 1 <= parts);
               return value_if(code_, active, totals, [&] {
                 Values sums;
                 for (const auto [total, combiner, memory] :
                      llvm::zip(totals, step.combiners, partial)) {
                   sums.push_back(combine(code_, combiner, total,
                                          code_.load(memory, row.number * parts + part)));
                 }
                 return sums;
               });
             };
             write_steps(row, [&](const Step&) {
               return join(
                   row, step,
                   code_.fold(parts.ceil_div(warp_size), identities(step), add, LoopHint::unroll));
             });
           });
  }

  Code& code_;
  const Fusion& fusion_;
  const Space& space_;
  Teams teams_;
  Index rows_;
  Index length_;
  /// Of the staged streams.
  Values copies_;
};

}  // namespace

void write_reduction(Code& code, const Fusion& fusion, const Space& space) {
  choose_teams(code, fusion, space, [&](const Teams& teams) {
    code.setLoc(fusion.steps[fusion.seed].operation.getLoc());
    Reduction(code, fusion, space, teams).write();
  });
}

}  // namespace wattlab::jit::grids
