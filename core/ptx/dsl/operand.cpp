#include "core/ptx/dsl/operand.h"

namespace wattlab::ptx::dsl {

struct Deferred::Cell {
  std::optional<Operand> value;
  Line line;
};

Deferred::Deferred(Line line)
    : cell_(std::make_shared<Cell>(Cell{std::nullopt, std::move(line)})) {}
void Deferred::set(Operand value) const { cell_->value = std::move(value); }
const Operand* Deferred::value() const { return cell_->value ? &*cell_->value : nullptr; }
const Line& Deferred::line() const { return cell_->line; }

Operand addr(Operand base, Operand offset) {
  return Compound{Compound::Kind::address, {std::move(base), std::move(offset)}};
}

Operand vec(std::vector<Operand> elements) {
  return Compound{Compound::Kind::vector, std::move(elements)};
}

}  // namespace wattlab::ptx::dsl
