#include "core/jit/mlir/gpu/elements.h"

#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/IRMapping.h>

#include "core/jit/mlir/ir.h"

namespace wattlab::jit::grids {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

/// What is written meanwhile has the location of a step.
class AtStep {
 public:
  AtStep(Code& code, const Step& step) : code_(code), before_(code.getLoc()) {
    code.setLoc(step.operation.getLoc());
  }
  AtStep(const AtStep&) = delete;
  AtStep& operator=(const AtStep&) = delete;
  ~AtStep() { code_.setLoc(before_); }

 private:
  Code& code_;
  mlir::Location before_;
};

/// The init of a reduction is added once, to the total.
llvm::ArrayRef<Origin> operands_of(const Step& step) {
  return llvm::ArrayRef(step.origins).drop_back(step.combiners.size());
}

bool may_fault(const Step& step) {
  return !llvm::all_of(step.operation.getBlock()->without_terminator(),
                       [](mlir::Operation& inner) { return mlir::isPure(&inner); });
}

}  // namespace

void Elements::redirect(unsigned stream, Value memory, Index at) {
  memory_[stream] = memory;
  place_.point.offsets[stream] = at;
}

void Elements::provide(unsigned step, unsigned result, Values values) {
  known_[{Origin::step, step, result}] = std::move(values);
}

bool Elements::is_of_row(const Origin& origin) const {
  if (row_ == nullptr) return false;
  if (origin.kind == Origin::stream) return !fusion_.streams[origin.number].per_element;
  return origin.kind == Origin::step && fusion_.steps[origin.number].level != Level::element;
}

void Elements::load_for(const Origin& origin) {
  if (is_of_row(origin)) return;
  if (origin.kind == Origin::stream) get(origin);
  if (origin.kind == Origin::step && fusion_.steps[origin.number].level != Level::reduction) {
    load_inputs(fusion_.steps[origin.number]);
  }
}

void Elements::load_inputs(const Step& step) {
  if (!loaded_.insert(&step).second) return;
  for (const Origin& origin : operands_of(step)) load_for(origin);
}

Values Elements::get(const Origin& origin) {
  if (origin.kind == Origin::unused) return {};
  if (origin.kind == Origin::scalar) return Values(place_.width, origin.value);
  if (is_of_row(origin)) return Values(place_.width, row_->get(origin).front());
  const Key key{origin.kind, origin.number, origin.result};
  if (known_.contains(key)) return known_[key];
  if (origin.kind == Origin::stream) return known_[key] = load(origin.number);
  const auto results = compute(fusion_.steps[origin.number]);
  for (const auto [result, values] : llvm::enumerate(results))
    provide(origin.number, result, values);
  return known_[key];
}

Values Elements::load(unsigned stream) {
  const AtStep at(code_, fusion_.steps[fusion_.streams[stream].step]);
  const int width = place_.width > 1 && place_.loop->strides[stream].is(0) ? 1 : place_.width;
  Values lanes = lanes_of(code_, load_aligned(code_, memory_[stream], place_.point.offsets[stream],
                                              width, place_.active));
  lanes.resize(place_.width, Value(lanes.front()));
  return lanes;
}

llvm::SmallVector<Values> Elements::compute(const Step& step) {
  const auto operands =
      llvm::map_to_vector(operands_of(step), [&](const Origin& origin) { return get(origin); });
  const AtStep at(code_, step);
  Values zeros;
  for (const mlir::Type type : step.operation.getBlock()->back().getOperandTypes()) {
    zeros.push_back(zero_of(code_, type));
  }
  llvm::SmallVector<Values> results(zeros.size());
  for (int lane = 0; lane < place_.width; ++lane) {
    const Values yielded = value_if(code_, may_fault(step) ? place_.active : nullptr, zeros,
                                    [&] { return write_body(step, operands, lane); });
    for (const auto [values, value] : llvm::zip(results, yielded)) values.push_back(value);
  }
  return results;
}

Values Elements::write_body(const Step& step, llvm::ArrayRef<Values> operands, int lane) {
  mlir::Block& body = *step.operation.getBlock();
  mlir::IRMapping mapping;
  for (const auto [argument, values] : llvm::zip(body.getArguments(), operands)) {
    if (!values.empty()) mapping.map(argument, values[lane]);
  }
  const auto counter_for = [&](mlir::linalg::IndexOp counter) -> Value {
    const std::optional<unsigned> dimension = step.dimensions[counter.getDim()];
    if (!dimension) return code_.index(0);
    return place_.point.counters[*dimension] +
           (lane > 0 && place_.loop->dimension == *dimension ? lane : 0);
  };
  for (mlir::Operation& inner : body.without_terminator()) {
    if (llvm::is_contained(step.combiners, &inner)) {
      const Value total = step.operation.getMatchingBlockArgument(
          step.operation.getDpsInitOperand(inner.getResult(0).use_begin()->getOperandNumber()));
      mapping.map(inner.getResult(0),
                  mapping.lookupOrDefault(inner.getOperand(inner.getOperand(0) == total ? 1 : 0)));
      continue;
    }
    llvm::SmallVector<Value> counters;
    inner.walk([&](mlir::linalg::IndexOp counter) { counters.push_back(counter_for(counter)); });
    if (mlir::isa<mlir::linalg::IndexOp>(inner)) {
      mapping.map(inner.getResult(0), counters.front());
      continue;
    }
    mlir::Operation* copy = code_.clone(inner, mapping);
    // The body of a named operation has no lines.
    if (mlir::isa<mlir::UnknownLoc>(copy->getLoc())) copy->setLoc(code_.getLoc());
    const Value* next = counters.begin();
    copy->walk([&](mlir::linalg::IndexOp counter) {
      counter.getResult().replaceAllUsesWith(*next++);
      counter.erase();
    });
  }
  return llvm::map_to_vector(body.back().getOperands(),
                             [&](Value value) { return mapping.lookupOrDefault(value); });
}

void Elements::store(unsigned stream) {
  const Origin& origin = *fusion_.streams[stream].stored;
  const Values values = get(origin);
  const AtStep at(code_, fusion_.steps[origin.number]);
  Value value = values.front();
  if (place_.width > 1) {
    value = mlir::vector::FromElementsOp::create(
        code_, mlir::VectorType::get({place_.width}, value.getType()), values);
  }
  when(code_, place_.active,
       [&] { store_aligned(code_, value, memory_[stream], place_.point.offsets[stream]); });
}

void store_all(const Fusion& fusion, llvm::MutableArrayRef<Elements> places,
               llvm::ArrayRef<unsigned> streams) {
  for (Elements& elements : places) {
    for (const unsigned stream : streams) elements.load_for(*fusion.streams[stream].stored);
  }
  for (Elements& elements : places) {
    // A step may gather from what it writes.
    for (const unsigned stream : streams) elements.get(*fusion.streams[stream].stored);
    for (const unsigned stream : streams) elements.store(stream);
  }
}

mlir::Type total_type(mlir::Operation* combiner) {
  const mlir::Type type = combiner->getResult(0).getType();
  const bool is_narrow = mlir::isa<arith::AddFOp, arith::MulFOp>(combiner) && bytes_of(type) < 4;
  return is_narrow ? mlir::Float32Type::get(type.getContext()) : type;
}

Value as_type(Code& code, Value value, mlir::Type element) {
  const mlir::Type old = mlir::getElementTypeOrSelf(value);
  if (old == element) return value;
  const mlir::Type type = with_element(value.getType(), element);
  if (bytes_of(old) < bytes_of(element)) return arith::ExtFOp::create(code, type, value);
  return arith::TruncFOp::create(code, type, value);
}

Value combine(Code& code, mlir::Operation* combiner, Value total, Value term) {
  return code
      .OpBuilder::create(code.getLoc(), combiner->getName().getIdentifier(), {total, term},
                         total.getType())
      ->getResult(0);
}

void finish_reduction(Code& code, const Fusion& fusion, Elements& row, unsigned step,
                      llvm::ArrayRef<Values> totals) {
  for (const auto [result, combiner] : llvm::enumerate(fusion.steps[step].combiners)) {
    Values values = row.get(fusion.steps[step].init(result));
    for (auto [value, total] : llvm::zip(values, totals[result])) {
      const Value sum = combine(code, combiner, as_type(code, value, total.getType()), total);
      value = as_type(code, sum, value.getType());
    }
    row.provide(step, result, std::move(values));
  }
}

}  // namespace wattlab::jit::grids
