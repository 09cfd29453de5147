#include "core/jit/ptx/families/transfer.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

#include <algorithm>
#include <numeric>

#include "core/jit/ptx/debug/debugger.h"
#include "core/jit/ptx/runtime/helpers.h"

namespace wattlab::jit::simt {
namespace {

using ptx::Space;

/// The lanes that are moved as one piece: they must be consecutive or, in a load, all alike.
constexpr int piece_lanes = 8;
constexpr std::int64_t max_pattern_span = 1 << 30;
/// In a larger kernel, code that tests for runs would take longer to compile than it saves.
constexpr std::uint32_t max_tested_sites = 128;
constexpr std::int64_t cache_line_bytes = 64;
constexpr std::int64_t prefetch_bytes = 2048;

llvm::MDNode* likely(Builder& builder) {
  return llvm::MDBuilder(builder.getContext()).createLikelyBranchWeights();
}

bool has_step(const Pattern& pattern, int first, std::int64_t step) {
  for (int i = 1; i < piece_lanes; ++i) {
    if (pattern[first + i] != pattern[first] + i * step) return false;
  }
  return true;
}

}  // namespace

Transfer::Transfer(Translator& t, const Address& address, std::uint32_t size, std::uint32_t count)
    : t_(t),
      builder_(t.builder()),
      address_(address),
      site_(t.new_site()),
      element_(builder_.getIntNTy(size * 8)) {
  site_.space = address.space;
  site_.size = size;
  site_.count = count;
  site_.ordered = t.which({"volatile", "relaxed", "acquire", "release"}) < 4;
  const ptx::Opcode opcode = t.mnemonic().opcode;
  if (t.unit().sanitize && (opcode == ptx::Opcode::ld || opcode == ptx::Opcode::st)) {
    // Code from before the memory model signals by going round the L1 cache.
    site_.ordered |= t.which({"cg", "cv", "wt"}) < 3;
  }
  site_.acquires = site_.ordered && opcode == ptx::Opcode::ld;
  site_.precedes_atomic = t.precedes_atomic();
  if (const Pattern* pattern = address.value.pattern()) pattern_ = *pattern;
  if (address.space == Space::shared || address.space == Space::generic) {
    std::uint32_t& grain = t.unit().program.shared_grain;
    grain = std::min(grain, size * count);
  }
}

void Transfer::call(Helper* helper, llvm::Value* lanes) {
  const Lanes& value = address_.value;
  llvm::Value* base = builder_.getInt64(address_.offset);
  if (value.bits() == 64 && !value.is_vector()) {
    std::ranges::copy(pattern_, site_.offsets.begin());
    base = builder_.CreateAdd(value.first(), base);
  } else {
    site_.addressing = value.bits() == 64 ? Addressing::wide : Addressing::narrow;
    t_.put(address_row, value);
  }
  t_.call(helper, site_, lanes, base);
}

bool Transfer::in_frame() const {
  const std::int64_t bytes = site_.size * site_.count;
  const std::int64_t at = address_.in_frame.value_or(-1);
  return !t_.unit().sanitize && site_.size >= 4 && at >= 0 && at % bytes == 0 &&
         at <= t_.routine().local_bytes - bytes;
}

bool Transfer::is_unobserved() const {
  if (address_.space == Space::param && address_.value.constant()) return true;
  if (address_.space == Space::param || address_.space == Space::constant)
    return !t_.unit().sanitize;
  return !t_.unit().observed();
}

bool Transfer::has_simple_pattern(bool repeats) const {
  const bool read_only = address_.space == Space::param || address_.space == Space::constant;
  if (address_.value.is_vector() || address_.space == Space::local || site_.ordered) return false;
  if (read_only && !repeats) return false;
  const std::int64_t bytes = site_.size * site_.count;
  for (int first = 0; first < warp_size; first += piece_lanes) {
    const std::int64_t start = pattern_[first];
    if (start % bytes != 0 || start > max_pattern_span || start < -max_pattern_span) return false;
    if (repeats && has_step(pattern_, first, 0)) continue;
    if (site_.count != 1 || !has_step(pattern_, first, bytes)) return false;
  }
  return true;
}

/// How many lanes in a row are likely to have consecutive addresses, where only the run can tell,
/// as in a loop. 0 if that is not worth a test.
int Transfer::likely_run() const {
  const Space space = address_.space;
  if (!address_.value.is_vector() || site_.count != 1 || site_.ordered || t_.unit().observed() ||
      site_.index >= max_tested_sites ||
      (space != Space::global && space != Space::shared && space != Space::generic)) {
    return 0;
  }
  const Dim3 block = t_.unit().shape.block;
  const int run = block.volume() == block.x ? warp_size : std::gcd<int>(block.x, warp_size);
  return run >= piece_lanes ? run : 0;
}

Transfer::Direct Transfer::find_direct() {
  if (!address_.value.is_vector()) return find_run(address_.value.first());
  const int run = likely_run();
  PerLane<int> leaders{};
  for (int lane = 0; lane < warp_size; ++lane) {
    leaders[lane] = lane - lane % run;
    pattern_[lane] = lane % run * site_.size;
  }
  llvm::Value* all = address_.value.vector();
  const Lanes consecutive = Lanes(builder_, builder_.CreateShuffleVector(all, leaders)) +
                            builder_.table(address_.value.bits(), pattern_);
  Direct direct{builder_.CreateICmpEQ(equal(address_.value, consecutive).mask(),
                                      builder_.getInt32(all_lanes))};
  for (int first = 0; first < warp_size; first += run) {
    const Direct part = find_run(builder_.CreateExtractElement(all, first));
    if (part.safe != nullptr) direct.safe = builder_.CreateAnd(direct.safe, part.safe);
    direct.starts.push_back(part.starts.front());
  }
  return direct;
}

Transfer::Direct Transfer::find_run(llvm::Value* first) {
  const std::int64_t bytes = site_.size * site_.count;
  const auto [least, most] = std::ranges::minmax(pattern_);
  Lanes offset = (builder_.uniform(first) + address_.offset).resized(64);
  Lanes reach;
  llvm::Value* memory = nullptr;
  const CompiledEntry& program = t_.unit().program;
  const auto fixed = [&](std::size_t pointer, std::uint64_t size) {
    memory = t_.warp_pointer(pointer);
    reach = offset.like(static_cast<std::int64_t>(size));
  };
  Bounds known = builder_.bounds(offset.first());
  if (address_.space == Space::shared) {
    fixed(offsetof(Warp, shared), program.shared_reach());
  } else if (address_.space == Space::constant) {
    // Only the variable that the lowest address is in; the helper sees to any other.
    const std::int64_t lowest = known.range.getSignedMin().getSExtValue();
    const Extent* variable = program.constant_at(std::max<std::int64_t>(lowest, 0));
    fixed(offsetof(Warp, constants), variable == nullptr ? 0 : variable->size);
    const auto start = static_cast<std::int64_t>(variable == nullptr ? 0 : variable->offset);
    memory = builder_.CreatePtrAdd(memory, builder_.getInt64(start));
    known.range = known.range.subtract(llvm::APInt(64, start));
    offset = offset - start;
  } else if (address_.space == Space::param) {
    const auto& all = program.parameters;
    fixed(offsetof(Warp, parameters), all.empty() ? 0 : all.back().offset + all.back().size);
  } else {
    const Lanes count = builder_.uniform(
        builder_.CreateLoad(builder_.getInt64Ty(), t_.warp_field(offsetof(Warp, region_count))));
    const Lanes slot = offset >> slot_shift;
    llvm::Type* region = llvm::StructType::get(builder_.getPtrTy(), builder_.getInt64Ty());
    llvm::Value* entry = builder_.CreateGEP(region, t_.warp_pointer(offsetof(Warp, regions)),
                                            select(less(slot, count), slot, slot.like(0)).first());
    memory = builder_.CreateLoad(builder_.getPtrTy(), entry);
    reach = builder_.uniform(
        builder_.CreateLoad(builder_.getInt64Ty(), builder_.CreateStructGEP(region, entry, 1)));
    offset = offset & static_cast<std::int64_t>(offset_mask);
  }
  Direct direct{.starts = {builder_.CreatePtrAdd(memory, offset.first())},
                .offset = offset.first()};

  // Most addresses in shared memory can be checked now.
  const bool aligned = known.low_zeros >= llvm::Log2_64(bytes);
  if (const auto limit = reach.constant(); limit && aligned &&
                                           known.range.getSignedMin().sge(-least) &&
                                           known.range.getSignedMax().sle(*limit - most - bytes)) {
    return direct;
  }
  Lanes safe = less(offset + (most + bytes - 1), reach);
  if (least != 0 || reach.constant()) safe = safe & less(offset + least, reach);
  if (!aligned) safe = safe & is_zero(offset & (bytes - 1));
  direct.safe = safe.first();
  return direct;
}

llvm::Value* Transfer::place(const Direct& direct, int lane, std::int64_t offset) {
  return builder_.CreatePtrAdd(direct.starts[lane * direct.starts.size() / warp_size],
                               builder_.getInt64(pattern_[lane] + offset));
}

/// Later warps will want what follows a warp's line. The processor cannot look that far ahead by
/// itself, with the scheduler's code in between.
void Transfer::prefetch(const Direct& direct) {
  if (address_.space != Space::global && address_.space != Space::generic) return;
  if (pattern_.back() != (warp_size - 1) * site_.size) return;
  // A read of data, into every level of the cache.
  constexpr std::int32_t locality = 3;
  for (std::int64_t at = 0; at < warp_size * site_.size; at += cache_line_bytes) {
    builder_.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder_.getPtrTy()},
                             {place(direct, 0, prefetch_bytes + at), builder_.getInt32(0),
                              builder_.getInt32(locality), builder_.getInt32(1)});
  }
}

llvm::Value* Transfer::load_directly(const Direct& direct, std::uint32_t element) {
  const std::int64_t start = element * site_.size;
  if (address_.value.is_uniform()) return builder_.CreateLoad(element_, place(direct, 0, start));
  llvm::SmallVector<llvm::Value*> pieces;
  for (int first = 0; first < warp_size; first += piece_lanes) {
    llvm::Value* from = place(direct, first, start);
    pieces.push_back(
        has_step(pattern_, first, 0)
            ? builder_.CreateVectorSplat(piece_lanes, builder_.CreateLoad(element_, from))
            : builder_.CreateAlignedLoad(llvm::FixedVectorType::get(element_, piece_lanes), from,
                                         llvm::Align(site_.size)));
  }
  return llvm::concatenateVectors(builder_, pieces);
}

void Transfer::store_directly(const Direct& direct, const Lanes& value) {
  llvm::Value* all = value.vector();
  for (int first = 0; first < warp_size; first += piece_lanes) {
    llvm::Value* piece =
        builder_.CreateShuffleVector(all, llvm::createSequentialMask(first, piece_lanes, 0));
    builder_.CreateAlignedStore(piece, place(direct, first), llvm::Align(site_.size));
  }
}

std::vector<Lanes> Transfer::load_by_helper(llvm::Value* lanes) {
  call(loader_for(site_), lanes);
  std::vector<Lanes> values(site_.count);
  for (std::uint32_t i = 0; i < site_.count; ++i) values[i] = t_.get(static_cast<int>(i), element_);
  return values;
}

void Transfer::store_by_helper(const std::vector<Lanes>& values) {
  for (std::uint32_t i = 0; i < site_.count; ++i) t_.put(static_cast<int>(i), values[i]);
  call(storer_for(site_));
}

std::optional<std::vector<Lanes>> Transfer::load_sanitized(llvm::Value* lanes) {
  if (address_.space != Space::shared || t_.unit().profile) return std::nullopt;
  const Direct direct = find_direct();
  if (direct.safe != nullptr) return std::nullopt;
  std::ranges::copy(pattern_, site_.offsets.begin());
  site_.low = std::ranges::min(pattern_);
  site_.high = std::ranges::max(pattern_) + site_.size * site_.count;
  t_.call(check_load, site_, lanes, direct.offset);
  t_.varies();
  std::vector<Lanes> values(site_.count);
  for (std::uint32_t i = 0; i < site_.count; ++i) values[i] = {builder_, load_directly(direct, i)};
  return values;
}

std::vector<Lanes> Transfer::load(llvm::Value* lanes) {
  if (lanes == nullptr) lanes = t_.active();
  std::vector<Lanes> values(site_.count);
  if (in_frame()) {
    for (std::uint32_t i = 0; i < site_.count; ++i) {
      const std::int64_t at = *address_.in_frame + i * site_.size;
      values[i] = t_.load_word(at);
      if (site_.size == 8) values[i] = concatenate(std::array{values[i], t_.load_word(at + 4)});
    }
    return values;
  }
  if (!has_simple_pattern(true) && likely_run() == 0) return load_by_helper(lanes);
  if (!is_unobserved()) {
    const auto checked = load_sanitized(lanes);
    return checked ? *checked : load_by_helper(lanes);
  }
  if (address_.space != Space::param) t_.varies();
  const Direct direct = find_direct();
  if (direct.safe == nullptr) {
    for (std::uint32_t i = 0; i < site_.count; ++i)
      values[i] = {builder_, load_directly(direct, i)};
    return values;
  }

  llvm::BasicBlock* fast = t_.new_block();
  llvm::BasicBlock* slow = t_.new_block();
  llvm::BasicBlock* done = t_.new_block();
  builder_.CreateCondBr(direct.safe, fast, slow, likely(builder_));
  builder_.SetInsertPoint(fast);
  prefetch(direct);
  builder_.SetInsertPoint(slow);
  // One generic address may be that of each thread's own local memory.
  const bool uniform = address_.value.is_uniform() && address_.space != Space::generic;
  const std::vector<Lanes> checked = load_by_helper(lanes);
  llvm::Value* first = builder_.CreateAnd(
      builder_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, lanes, builder_.getFalse()), 31);
  for (std::uint32_t i = 0; i < site_.count; ++i) {
    builder_.SetInsertPoint(fast);
    const Lanes loaded(builder_, load_directly(direct, i));
    llvm::Value* quick = uniform ? loaded.first() : loaded.vector();
    builder_.SetInsertPoint(slow);
    llvm::Value* careful = checked[i].first();
    if (uniform) careful = builder_.CreateExtractElement(careful, first);
    builder_.SetInsertPoint(done);
    llvm::PHINode* either = builder_.CreatePHI(quick->getType(), 2);
    either->addIncoming(quick, fast);
    either->addIncoming(careful, slow);
    values[i] = {builder_, either};
  }
  llvm::BranchInst::Create(done, fast);
  llvm::BranchInst::Create(done, slow);
  return values;
}

void Transfer::store(const std::vector<Lanes>& values) {
  if (in_frame()) {
    for (std::uint32_t i = 0; i < site_.count; ++i) {
      const std::int64_t at = *address_.in_frame + i * site_.size;
      t_.store_word(at, values[i].resized(32));
      if (site_.size == 8) t_.store_word(at + 4, (values[i] >> 32).resized(32));
    }
    return;
  }
  if (t_.unit().debug) call(Debugger::store);
  if ((!has_simple_pattern(false) && likely_run() == 0) || !is_unobserved())
    return store_by_helper(values);
  const Direct direct = find_direct();
  llvm::Value* whole = builder_.CreateICmpEQ(t_.active(), builder_.getInt32(all_lanes));
  llvm::BasicBlock* fast = t_.new_block();
  llvm::BasicBlock* slow = t_.new_block();
  llvm::BasicBlock* done = t_.new_block();
  builder_.CreateCondBr(direct.safe == nullptr ? whole : builder_.CreateAnd(whole, direct.safe),
                        fast, slow, likely(builder_));
  builder_.SetInsertPoint(fast);
  store_directly(direct, values[0]);
  builder_.CreateBr(done);
  builder_.SetInsertPoint(slow);
  store_by_helper(values);
  builder_.CreateBr(done);
  builder_.SetInsertPoint(done);
}

}  // namespace wattlab::jit::simt
