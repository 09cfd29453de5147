#include "core/jit/ptx/runtime/builtins.h"

#include <fmt/printf.h>

#include <algorithm>
#include <cstdio>

#include "core/jit/ptx/runtime/access.h"
#include "core/jit/ptx/runtime/block.h"
#include "core/jit/ptx/runtime/sanitizer.h"

namespace wattlab::jit::simt {
namespace {

constexpr std::size_t max_string_bytes = 1 << 20;
constexpr int max_width = 10'000;

/// One thread's view of a call. After a fault, memory reads as zero.
class Caller {
 public:
  Caller(Warp& warp, const Stop& call, int lane)
      : warp_(warp), call_(call), lane_(lane), site_(*call.site) {}

  std::uint64_t argument(std::size_t index) const {
    const Slot slot = call_.arguments[index];
    return word(slot.offset) | (slot.size > 4 ? std::uint64_t{word(slot.offset + 4)} << 32 : 0);
  }

  void give(std::uint64_t value) {
    if (call_.results.empty()) return;
    const Slot slot = call_.results.front();
    word(slot.offset) = value;
    if (slot.size > 4) word(slot.offset + 4) = value >> 32;
  }

  std::uint64_t load(std::uint64_t address, std::uint32_t size) {
    site_.size = size;
    Access access(warp_, site_, Intent::read, bit(lane_), address);
    std::uint64_t value = 0;
    if (locate(warp_, access)) access.read(lane_, &value);
    return value;
  }

  std::string text(std::uint64_t address, std::size_t limit = max_string_bytes) {
    if (address == 0) return "(null)";
    std::string result;
    while (result.size() < limit) {
      const auto letter = static_cast<char>(load(address++, 1));
      if (letter == 0) break;
      result += letter;
    }
    return result;
  }

  void fault(std::string_view what) { warp_.block->fault(warp_, lane_, call_.position, what); }

 private:
  std::uint32_t& word(std::uint32_t offset) const {
    return warp_.local_word(warp_.local_base + offset, lane_);
  }

  Warp& warp_;
  const Stop& call_;
  int lane_;
  Site site_;
};

/// Formats for vprintf, whose arguments lie in memory, each aligned to its size.
class Printer {
 public:
  Printer(Caller& caller, std::string format, std::uint64_t arguments)
      : caller_(caller), format_(std::move(format)), next_(arguments) {}

  std::string print() {
    std::string output;
    while (at_ < format_.size()) {
      const char letter = format_[at_++];
      output += letter == '%' ? convert() : std::string(1, letter);
    }
    return output;
  }
  int taken() const { return taken_; }

 private:
  std::uint64_t take(std::uint32_t size) {
    ++taken_;
    next_ = round_up(next_, size) + size;
    return caller_.load(next_ - size, size);
  }

  std::string span_of(std::string_view letters) {
    const std::size_t start = at_;
    at_ = std::min(format_.find_first_not_of(letters, at_), format_.size());
    return format_.substr(start, at_ - start);
  }

  int number() {
    if (!span_of("*").empty()) {
      return std::clamp(static_cast<std::int32_t>(take(4)), -max_width, max_width);
    }
    int value = 0;
    for (const char digit : span_of("0123456789")) {
      value = std::min(value * 10 + digit - '0', max_width);
    }
    return value;
  }

  std::string convert() {
    const std::size_t start = at_ - 1;
    std::string spec = "%" + span_of("-+ #0");
    if (const int width = number(); width != 0) spec += std::to_string(width);
    const int precision = span_of(".").empty() ? -1 : number();
    if (precision >= 0) spec += fmt::format(".{}", precision);
    const std::string length = span_of("hlzjtL");
    const char kind = at_ < format_.size() ? format_[at_++] : '\0';
    const auto is = [kind](std::string_view kinds) { return kinds.find(kind) != kinds.npos; };
    if (kind == '%') return "%";
    if (is("fFeEgGaA")) return fmt::sprintf(spec + kind, std::bit_cast<double>(take(8)));
    if (kind == 'c') return fmt::sprintf(spec + kind, static_cast<char>(take(4)));
    if (kind == 'p') return fmt::sprintf(spec + 's', fmt::format("{:#x}", take(8)));
    if (kind == 's') {
      return fmt::sprintf(spec + kind,
                          caller_.text(take(8), precision < 0 ? max_string_bytes : precision));
    }
    if (!is("diuoxX")) return format_.substr(start, at_ - start);
    const int bits = length.empty() ? 32 : length == "h" ? 16 : length == "hh" ? 8 : 64;
    const std::uint64_t high = take(bits == 64 ? 8 : 4) << (64 - bits);
    if (is("di")) return fmt::sprintf(spec + kind, static_cast<std::int64_t>(high) >> (64 - bits));
    return fmt::sprintf(spec + kind, high >> (64 - bits));
  }

  Caller& caller_;
  std::string format_;
  std::size_t at_ = 0;
  std::uint64_t next_;
  int taken_ = 0;
};

void print(Warp& warp, const Stop& call, int lane) {
  Caller caller(warp, call, lane);
  if (caller.argument(0) == 0) return caller.give(-1);
  Printer printer(caller, caller.text(caller.argument(0)), caller.argument(1));
  const std::string output = printer.print();
  if (!warp.block->faults().empty()) return;
  if (warp.block->launch().prints) std::fwrite(output.data(), 1, output.size(), stdout);
  if (const Sanitizer* sanitizer = warp.block->sanitizer()) {
    std::size_t& printed = sanitizer->state().printed;
    printed = printed * 31 + std::hash<std::string>()(output);
  }
  caller.give(printer.taken());
}

void assertion_failed(Warp& warp, const Stop& call, int lane) {
  Caller caller(warp, call, lane);
  caller.fault(fmt::format("fails the assertion `{}` at {}:{}", caller.text(caller.argument(0)),
                           caller.text(caller.argument(1)), caller.argument(2)));
}

void allocate(Warp& warp, const Stop& call, int lane) {
  Caller caller(warp, call, lane);
  const std::uint64_t bytes = caller.argument(0);
  const std::uint64_t address = warp.block->launch().heap->allocate(bytes);
  const Sanitizer* sanitizer = warp.block->sanitizer();
  if (sanitizer != nullptr && address != 0) sanitizer->state().global.forget({address, bytes});
  caller.give(address);
}

void release(Warp& warp, const Stop& call, int lane) {
  Caller caller(warp, call, lane);
  const std::uint64_t address = caller.argument(0);
  if (address != 0 && !warp.block->launch().heap->release(address)) {
    caller.fault(fmt::format("frees {:#x}, which malloc did not give or is free already", address));
  }
}

}  // namespace

std::optional<DeviceRange> Heap::block_at(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto after = ledger_.used.upper_bound(address);
  if (after == ledger_.used.begin()) return std::nullopt;
  const auto [start, allocation] = *std::prev(after);
  if (address - start >= padded(allocation.bytes)) return std::nullopt;
  return DeviceRange{start, allocation.bytes};
}

std::uint64_t Heap::allocate(std::uint64_t wanted) {
  if (wanted > size) return 0;
  const std::uint64_t bytes = padded(wanted);
  const std::scoped_lock lock(mutex_);
  const auto fits = [&](const auto& hole) { return hole.second >= bytes; };
  auto hole = std::ranges::find_if(ledger_.free, fits);
  if (hole == ledger_.free.end() && std::exchange(ledger_.reclaimed_in, launch_) != launch_) {
    for (auto next = ledger_.used.begin(); next != ledger_.used.end();) {
      const auto allocation = next++;
      if (allocation->second.launch != launch_) free(allocation);
    }
    hole = std::ranges::find_if(ledger_.free, fits);
  }
  if (hole == ledger_.free.end()) return 0;
  const auto [address, room] = *hole;
  ledger_.free.erase(hole);
  if (room > bytes) ledger_.free[address + bytes] = room - bytes;
  ledger_.used[address] = {wanted, launch_};
  high_water_ = std::max(high_water_, address + bytes - range_.address);
  return address;
}

bool Heap::release(std::uint64_t address) {
  const std::scoped_lock lock(mutex_);
  const auto allocation = ledger_.used.find(address);
  if (allocation == ledger_.used.end()) return false;
  free(allocation);
  return true;
}

void Heap::reset() {
  std::fill_n(host_, std::exchange(high_water_, 0), std::byte{0});
  ledger_.used.clear();
  ledger_.free = {{range_.address, range_.size}};
}

void Heap::free(Allocations::iterator allocation) {
  const auto hole = ledger_.free.emplace(allocation->first, padded(allocation->second.bytes)).first;
  ledger_.used.erase(allocation);
  const auto join_next = [this](auto first) {
    const auto second = std::next(first);
    if (second == ledger_.free.end() || first->first + first->second != second->first) return;
    first->second += second->second;
    ledger_.free.erase(second);
  };
  join_next(hole);
  if (hole != ledger_.free.begin()) join_next(std::prev(hole));
}

std::optional<Routine> find_builtin(std::string_view name) {
  const auto routine = [name](Builtin* builtin, std::initializer_list<std::uint32_t> sizes) {
    Routine result{.name = std::string(name), .builtin = builtin};
    for (const std::uint32_t size : sizes) result.parameters.push_back({0, size});
    return result;
  };
  if (name == "vprintf") return routine(print, {8, 8});
  if (name == "__assertfail") return routine(assertion_failed, {8, 8, 4, 8, 8});
  if (name == "malloc") return routine(allocate, {8});
  if (name == "free") return routine(release, {8});
  return std::nullopt;
}

}  // namespace wattlab::jit::simt
