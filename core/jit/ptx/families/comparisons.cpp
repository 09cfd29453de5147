#include "core/jit/ptx/families/comparisons.h"

#include <algorithm>
#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/families/formats.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;
using ptx::Type;
using Cmp = llvm::CmpInst;

struct Relation {
  std::string_view name;
  Cmp::Predicate real;
  Cmp::Predicate whole = Cmp::ICMP_EQ;
};

constexpr auto relations = std::to_array<Relation>({
    {"eq", Cmp::FCMP_OEQ, Cmp::ICMP_EQ},
    {"ne", Cmp::FCMP_ONE, Cmp::ICMP_NE},
    {"lt", Cmp::FCMP_OLT, Cmp::ICMP_ULT},
    {"le", Cmp::FCMP_OLE, Cmp::ICMP_ULE},
    {"gt", Cmp::FCMP_OGT, Cmp::ICMP_UGT},
    {"ge", Cmp::FCMP_OGE, Cmp::ICMP_UGE},
    {"lo", Cmp::FCMP_OLT, Cmp::ICMP_ULT},
    {"ls", Cmp::FCMP_OLE, Cmp::ICMP_ULE},
    {"hi", Cmp::FCMP_OGT, Cmp::ICMP_UGT},
    {"hs", Cmp::FCMP_OGE, Cmp::ICMP_UGE},
    {"equ", Cmp::FCMP_UEQ},
    {"neu", Cmp::FCMP_UNE},
    {"ltu", Cmp::FCMP_ULT},
    {"leu", Cmp::FCMP_ULE},
    {"gtu", Cmp::FCMP_UGT},
    {"geu", Cmp::FCMP_UGE},
    {"num", Cmp::FCMP_ORD},
    {"nan", Cmp::FCMP_UNO},
});

/// One outcome, or one for each half of a pair.
std::vector<Lanes> outcomes(Translator& t, Type type) {
  if (!ptx::is_float(type))
    return {compare_as_named(t, t.read(1), t.read(2), ptx::is_signed(type))};
  std::vector<Lanes> results = read_reals(t, 1, type);
  const std::vector<Lanes> others = read_reals(t, 2, type);
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i] = compare_as_named(t, results[i], others[i], true);
  }
  return results;
}

Lanes combined(Translator& t, const Lanes& outcome) {
  if (t.operand_count() < 4) return outcome;
  const Lanes other = t.read(3);
  return t.has("and") ? outcome & other : t.has("or") ? outcome | other : outcome ^ other;
}

void set_predicate(Translator& t) {
  const std::vector<Lanes> results = outcomes(t, t.type());
  t.write_pair(combined(t, results[0]),
               combined(t, results.size() == 2 ? results[1] : ~results[0]));
}

void set_value(Translator& t) {
  const Type element = element_of(t.type());
  const int truth = element == Type::f32    ? 0x3f800000
                    : element == Type::f16  ? 0x3c00
                    : element == Type::bf16 ? 0x3f80
                                            : -1;
  std::vector<Lanes> results = outcomes(t, t.type(1));
  const Lanes yes = t.builder().integer(t.bits() / static_cast<int>(results.size()), truth);
  for (Lanes& result : results) result = select(combined(t, result), yes, yes.like(0));
  t.write(concatenate(results));
}

void select_by_sign(Translator& t) {
  const Lanes c = t.type(1) == Type::f32 ? read_reals(t, 3, Type::f32)[0] : t.read(3);
  const auto at_least = t.type(1) == Type::f32 ? Cmp::FCMP_OGE : Cmp::ICMP_SGE;
  t.write(select(compare(at_least, c, c.like(0)), t.read(1), t.read(2)));
}

void classify(Translator& t) {
  const Lanes size = magnitude(t.read_real(1));
  const Lanes finite = less(size, size.like_real(std::numeric_limits<double>::infinity()));
  const Lanes subnormal = ~is_zero(size) & is_zero(flush(size, t.type()));
  // The manual counts zero as normal.
  const std::array answers{finite,       ~finite & ~is_nan(size), ~is_nan(size),
                           is_nan(size), finite & ~subnormal,     subnormal};
  t.write(answers[t.which({"finite", "infinite", "number", "notanumber", "normal"})]);
}

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::setp, set_predicate},
    {Opcode::set, set_value},
    {Opcode::selp, [](Translator& t) { t.write(select(t.read(3), t.read(1), t.read(2))); }},
    {Opcode::slct, select_by_sign},
    {Opcode::testp, classify},
});

}  // namespace

Lanes compare_as_named(const Translator& t, const Lanes& a, const Lanes& b, bool is_signed) {
  const Relation& relation =
      *std::ranges::find_if(relations, [&t](const Relation& each) { return t.has(each.name); });
  if (a.type()->isFloatingPointTy()) return compare(relation.real, a, b);
  return compare(is_signed ? llvm::ICmpInst::getSignedPredicate(relation.whole) : relation.whole, a,
                 b);
}

Definitions comparison_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
