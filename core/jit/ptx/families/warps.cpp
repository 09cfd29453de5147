// Control, barriers and the exchanges within a warp. The waiting itself is in
// translate/endings.cpp.

#include <algorithm>
#include <array>

#include "core/jit/ptx/families/families.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Opcode;

/// The lanes that each lane has met.
Lanes members(Translator& t) {
  if (t.unit().sanitize) t.call(note_warp_sync, t.new_site());
  const Lanes present = t.warp_word(offsetof(Warp, present));
  return t.has("sync") ? t.read(t.operand_count() - 1) & present : present;
}

Lanes offers(Translator& t) { return t.get(exchange_row, t.builder().getInt32Ty()); }

/// What the lanes that `source` names have offered, whether or not they take part.
Lanes offers_of(Translator& t, const Lanes& source) {
  const std::optional<Pattern> known = source.constants();
  if (!known) return t.apply(shuffle, 0, {source});
  PerLane<int> order{};
  std::ranges::copy(*known, order.begin());
  return {t.builder(), t.builder().CreateShuffleVector(offers(t).vector(), order)};
}

void shuffle_lanes(Translator& t) {
  const Lanes present = members(t);
  const Lanes lane = t.builder().lane_index();
  const Lanes b = t.read(2) & 31;
  const Lanes c = t.read(3);
  const Lanes segment = c >> 8 & 31;
  const Lanes start = lane & segment;
  const Lanes bound = start | (c & 31 & ~segment);
  const int mode = t.which({"up", "down", "bfly"});
  const Lanes wanted = mode == 0   ? lane - b
                       : mode == 1 ? lane + b
                       : mode == 2 ? lane ^ b
                                   : start | (b & ~segment);
  const Lanes valid = ~(mode == 0 ? less(wanted, bound, true) : less(bound, wanted, true));
  const Lanes source = select(valid, wanted, lane);
  // PTX leaves the value of an absent lane undefined. NVIDIA's own samples count on 0.
  const Lanes absent = is_zero(present & lane.like(1) << source) & ~equal(source, lane);
  if (t.unit().sanitize) {
    t.put(0, source);
    t.call(note_absent_lanes, t.new_site(t.first_copy_line()),
           t.builder().CreateAnd(t.active(), absent.mask()));
  }
  t.write_pair(select(absent, lane.like(0), offers_of(t, source)), valid);
}

void vote(Translator& t) {
  const Lanes voters = members(t);
  const Lanes ayes = voters & t.builder().uniform((~is_zero(offers(t))).mask());
  const Lanes all = equal(ayes, voters);
  const std::array results{all, ~is_zero(ayes), all | is_zero(ayes), ayes};
  t.write(results[t.which({"all", "any", "uni"})]);
}

void match(Translator& t) {
  const Lanes others = members(t);
  Site& site = t.new_site();
  site.size = t.bits() / 8;
  t.put(0, others);
  t.call(match_lanes, site);
  const Lanes same = t.get(0, others.type());
  const Lanes all = equal(same, others);
  t.write_pair(t.has("any") ? same : select(all, same, same.like(0)), all);
}

void reduce(Translator& t) {
  t.write(t.apply(reduce_lanes, t.which({"add", "min", "max", "and", "or", "xor"}), {members(t)}));
}

void elect(Translator& t) {
  const Lanes present = members(t);
  const Lanes leader = present.like(warp_size - 1) - leading_zeros(present & -present);
  t.write_pair(leader, equal(leader, t.builder().lane_index()));
}

void after_barrier(Translator& t) {
  if (t.has("warp")) {
    members(t);
  } else if (t.has("red")) {
    const Lanes ayes = t.warp_word(offsetof(Warp, votes_for));
    t.write(t.has("popc") ? ayes
            : t.has("or") ? ~is_zero(ayes)
                          : is_zero(t.warp_word(offsetof(Warp, dissent))));
  }
}

void active_mask(Translator& t) {
  t.varies();
  t.write(t.builder().uniform(t.active()));
}

void nothing(Translator& /*t*/) {}
void stop(Translator& t) { t.call(trap, t.new_site()); }

constexpr auto definitions = std::to_array<Definition>({
    {Opcode::bra, nothing},
    {Opcode::brx, nothing},
    {Opcode::call, nothing, "with `vprintf`, `__assertfail`, `malloc` and `free`"},
    {Opcode::ret, nothing},
    {Opcode::exit, nothing},
    {Opcode::trap, stop},
    {Opcode::brkpt, stop},
    {Opcode::nanosleep, nothing},
    {Opcode::pmevent, nothing},
    {Opcode::setmaxnreg, nothing},
    // Launches never overlap here.
    {Opcode::griddepcontrol, nothing},
    {Opcode::bar, after_barrier},
    {Opcode::barrier, after_barrier},
    {Opcode::shfl, shuffle_lanes},
    {Opcode::vote, vote},
    {Opcode::match, match},
    {Opcode::redux, reduce},
    {Opcode::elect, elect},
    {Opcode::activemask, active_mask},
});

}  // namespace

Definitions warp_definitions() { return definitions; }

}  // namespace wattlab::jit::simt
