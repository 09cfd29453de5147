#include "core/jit/mlir/memory/poison.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Complex/IR/Complex.h>
#include <mlir/Dialect/GPU/IR/GPUDialect.h>
#include <mlir/Dialect/MemRef/IR/MemRef.h>

#include "core/jit/mlir/ir.h"
#include "core/jit/mlir/memory/checked_launch.h"
#include "core/jit/mlir/memory/data_flow.h"
#include "core/jit/mlir/memory/unwritten.h"
#include "core/jit/mlir/tune/code.h"

namespace wattlab::jit {
namespace {

namespace arith = mlir::arith;
namespace memref = mlir::memref;
using mlir::Operation;
using mlir::Value;

/// A location outlasts the rewrites that drop attributes.
constexpr llvm::StringLiteral location_name = "wattlab.poison";

/// No one value spoils every reduction: a maximum ignores a low one, and `maxnumf` ignores NaN.
enum class Poison { any, highest, lowest, all_ones, zero };

Poison extreme(bool is_high, bool is_unsigned) {
  if (is_unsigned) return is_high ? Poison::all_ones : Poison::zero;
  return is_high ? Poison::highest : Poison::lowest;
}

/// The extreme that a minimum or maximum keeps, where it is written with a comparison.
Poison kept_by_comparison(mlir::OpOperand& use, llvm::StringRef predicate) {
  Operation* comparison = use.getOwner();
  if (predicate.size() != 3 || !llvm::is_contained({'g', 'l'}, predicate[1])) return Poison::any;
  const bool holds_if_high = (predicate[1] == 'g') == (use.getOperandNumber() == 0);
  const bool is_kept_if_true = llvm::any_of(comparison->getUsers(), [&](Operation* user) {
    auto select = mlir::dyn_cast<arith::SelectOp>(user);
    return select && select.getTrueValue() == use.get();
  });
  return extreme(holds_if_high == is_kept_if_true,
                 mlir::isa<arith::CmpIOp>(comparison) && predicate[0] == 'u');
}

/// What shows in the result of the operation that has `use`. Empty if that only passes it on.
std::optional<Poison> shown_by(mlir::OpOperand& use) {
  Operation* user = use.getOwner();
  if (auto comparison = mlir::dyn_cast<arith::CmpFOp>(user)) {
    return kept_by_comparison(use, arith::stringifyCmpFPredicate(comparison.getPredicate()));
  }
  if (auto comparison = mlir::dyn_cast<arith::CmpIOp>(user)) {
    return kept_by_comparison(use, arith::stringifyCmpIPredicate(comparison.getPredicate()));
  }
  std::string kind = user->getName().stripDialect().str();
  if (auto atomic = mlir::dyn_cast<memref::AtomicRMWOp>(user)) {
    kind = arith::stringifyAtomicRMWKind(atomic.getKind());
  } else if (const auto combining = user->getAttr("kind");
             combining && user->getName().getDialectNamespace() == "vector") {
    kind = llvm::StringRef(spell(combining)).split('<').second;
  } else if (user->getName().getDialectNamespace() != "arith" ||
             mlir::isa<arith::SelectOp, mlir::CastOpInterface>(user)) {
    return std::nullopt;
  }
  if (kind.starts_with("max") || kind.starts_with("min")) {
    return extreme(kind.starts_with("max"), kind[3] == 'u');
  }
  if (kind.starts_with("or")) return Poison::all_ones;
  return kind.starts_with("and") ? Poison::zero : Poison::any;
}

/// Goes by the first arithmetic that the contents meet. An extreme spoils a sum too.
Poison choose_poison(const Uses& reads, const DataFlow& flow) {
  llvm::SetVector<Value> reached;
  for (mlir::OpOperand* use : reads) {
    Operation* user = use->getOwner();
    if (auto structured = mlir::dyn_cast<mlir::linalg::LinalgOp>(user)) {
      reached.insert(structured.getMatchingBlockArgument(use));
    } else {
      const bool is_load = user->getNumResults() == 1 && !parameter_for(*use) &&
                           mlir::hasSingleEffect<mlir::MemoryEffects::Read>(user);
      reached.insert(is_load ? user->getResult(0) : use->get());
    }
  }
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const Value value = reached[i];
    bool is_consumed = false;
    for (mlir::OpOperand& use : value.getUses()) {
      const std::optional<Poison> poison = shown_by(use);
      if (poison.value_or(Poison::any) != Poison::any) return *poison;
      is_consumed = is_consumed || poison;
    }
    if (!is_consumed) reached.insert_range(flow.successors(value));
  }
  return Poison::any;
}

llvm::APInt integer_for(Poison poison, unsigned bits) {
  switch (poison) {
    case Poison::highest:
      return llvm::APInt::getSignedMaxValue(bits);
    case Poison::lowest:
      return llvm::APInt::getSignedMinValue(bits);
    case Poison::all_ones:
      return llvm::APInt::getAllOnes(bits);
    case Poison::zero:
      return llvm::APInt::getZero(bits);
    case Poison::any:
      break;
  }
  // Odd, so that no product loses it, and large, so that no tolerance hides it.
  return llvm::APInt::getSplat(std::max(bits, 8U), llvm::APInt(8, 0x5B)).zextOrTrunc(bits);
}

llvm::APFloat float_for(Poison poison, const llvm::fltSemantics& format) {
  const bool is_extreme = poison == Poison::highest || poison == Poison::lowest;
  if (is_extreme && llvm::APFloat::semanticsHasInf(format)) {
    return llvm::APFloat::getInf(format, poison == Poison::lowest);
  }
  if (!is_extreme && llvm::APFloat::semanticsHasNaN(format)) return llvm::APFloat::getNaN(format);
  return llvm::APFloat::getLargest(
      format, poison == Poison::lowest && llvm::APFloat::semanticsHasSignedRepr(format));
}

bool holds_numbers(mlir::Type type) {
  if (const auto pair = mlir::dyn_cast<mlir::ComplexType>(type)) type = pair.getElementType();
  if (const auto lanes = mlir::dyn_cast<mlir::VectorType>(type)) type = lanes.getElementType();
  return type.isIntOrIndexOrFloat();
}

Value write_constant(Code& code, mlir::Type type, Poison poison) {
  if (const auto pair = mlir::dyn_cast<mlir::ComplexType>(type)) {
    const Value part = write_constant(code, pair.getElementType(), poison);
    return mlir::complex::CreateOp::create(code, type, part, part);
  }
  const mlir::Type element = mlir::getElementTypeOrSelf(type);
  if (element.isInteger() && !element.isSignlessInteger()) {
    const mlir::Type bits = code.getIntegerType(element.getIntOrFloatBitWidth());
    const Value signless = write_constant(code, with_element(type, bits), poison);
    return mlir::UnrealizedConversionCastOp::create(code, type, signless).getResult(0);
  }
  mlir::TypedAttr number;
  if (auto real = mlir::dyn_cast<mlir::FloatType>(element)) {
    number = code.getFloatAttr(real, float_for(poison, real.getFloatSemantics()));
  } else if (element.isIndex()) {
    // It has to fit either width of index.
    number = code.getIndexAttr(integer_for(poison, 32).getSExtValue());
  } else {
    number = code.getIntegerAttr(element, integer_for(poison, element.getIntOrFloatBitWidth()));
  }
  if (const auto lanes = mlir::dyn_cast<mlir::VectorType>(type)) {
    number = mlir::DenseElementsAttr::get(lanes, mlir::Attribute(number));
  }
  return arith::ConstantOp::create(code, number);
}

/// Plain loops, since a linalg.fill would be tuned or sent to the GPU.
void write_fill(Code& code, Value buffer, Value value, const Values& indices) {
  const auto axis = std::ssize(indices);
  if (axis == mlir::cast<mlir::MemRefType>(buffer.getType()).getRank()) {
    memref::StoreOp::create(code, value, buffer, indices);
    return;
  }
  code.loop(code.index(code.createOrFold<memref::DimOp>(buffer, axis)), [&](Index i) {
    Values longer = indices;
    longer.push_back(i);
    write_fill(code, buffer, value, longer);
  });
}

struct Suspect {
  Value buffer;
  Poison poison;
  bool is_certain;
};

std::vector<Suspect> find_suspects(mlir::ModuleOp module) {
  std::vector<Suspect> suspects;
  FirstContents contents;
  std::optional<DataFlow> flow;
  module.walk([&](Operation* operation) {
    if (!mlir::isa<memref::AllocOp, memref::AllocaOp, memref::ReallocOp, mlir::gpu::AllocOp>(
            operation)) {
      return;
    }
    const Value buffer = operation->getResult(0);
    const Uses reads = contents.reads_of(buffer);
    if (reads.empty() || !holds_numbers(mlir::getElementTypeOrSelf(buffer))) return;
    const bool is_certain =
        !mlir::isa<memref::ReallocOp>(operation) && warn_of_unwritten(buffer, reads, contents);
    // A grid kernel is not told which launch is the checked one.
    if (!is_certain && is_on_device(operation)) return;
    if (!flow) flow.emplace(module);
    suspects.push_back({buffer, choose_poison(reads, *flow), is_certain});
  });
  return suspects;
}

}  // namespace

void poison_allocations(mlir::ModuleOp module) {
  for (const Suspect& suspect : find_suspects(module)) {
    Operation* allocation = suspect.buffer.getDefiningOp();
    Code code(allocation);
    code.setLoc(mlir::NameLoc::get(code.getStringAttr(location_name), allocation->getLoc()));
    auto growth = mlir::dyn_cast<memref::ReallocOp>(allocation);
    const Value kept = growth ? code.createOrFold<memref::DimOp>(growth.getSource(), 0) : nullptr;
    code.setInsertionPointAfter(allocation);
    const auto fill = [&] {
      const Value value =
          write_constant(code, mlir::getElementTypeOrSelf(suspect.buffer), suspect.poison);
      if (!growth) {
        write_fill(code, suspect.buffer, value, {});
        return;
      }
      code.loop(code.index(kept), code.index(code.createOrFold<memref::DimOp>(suspect.buffer, 0)),
                code.index(1), [&](Index i) { code.store(value, suspect.buffer, i); });
    };
    if (suspect.is_certain) {
      fill();
    } else {
      code.branch(write_is_checking(code), fill, [] {});
    }
  }
}

bool is_poisoning(Operation* operation) {
  const auto named = mlir::dyn_cast<mlir::NameLoc>(operation->getLoc());
  return named && named.getName() == location_name;
}

}  // namespace wattlab::jit
