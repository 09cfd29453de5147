#include "core/jit/mlir/host/guarded_block.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>
#include <unordered_set>

#include "core/base/text.h"

namespace wattlab::jit {
namespace {

constexpr std::byte guard_byte{0xA7};
/// An index that is wrong by a row or a plane lands far from the end. Guards cost only addresses.
constexpr std::size_t least_guard = std::size_t{16} << 20;

std::size_t rounded_up(std::size_t size, std::size_t unit) {
  return (size + unit - 1) / unit * unit;
}

bool allow_access(std::span<std::byte> pages) {
  return pages.empty() || ::mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE) == 0;
}

}  // namespace

Failed Overrun::failure(const Location& location, std::string_view block) const {
  const std::string message = fmt::format("out-of-bounds access at byte {} of {}, which has {}",
                                          offset, block, counted(block_size, "byte"));
  return Failed(Failure{FailureKind::fault,
                        {{location, Severity::error, message},
                         {location, Severity::note, "--sanitize finds the line of the access"}}});
}

/// Knows every block, since a process has one action for each signal.
class GuardedBlock::FaultHandler {
 public:
  static FaultHandler& instance() {
    static FaultHandler handler;
    return handler;
  }

  void add(GuardedBlock* block) {
    const std::scoped_lock lock(mutex_);
    if (blocks_.empty()) {
      struct sigaction action{};
      action.sa_flags = SA_SIGINFO;
      action.sa_sigaction = [](int, siginfo_t* fault, void*) {
        instance().handle(static_cast<const std::byte*>(fault->si_addr));
      };
      ::sigaction(SIGSEGV, &action, &old_segv_action_);
      ::sigaction(SIGBUS, &action, &old_bus_action_);
    }
    blocks_.insert(block);
  }

  void remove(GuardedBlock* block) {
    const std::scoped_lock lock(mutex_);
    if (blocks_.erase(block) > 0 && blocks_.empty()) uninstall();
  }

 private:
  /// The access is tried again when this returns. Code that faults never holds the mutex.
  void handle(const std::byte* address) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find_if(blocks_, [&](const GuardedBlock* block) {
      return address >= block->near_.data() && address <= &block->near_.back();
    });
    if (found == blocks_.end() || !allow_access((*found)->near_)) {
      uninstall();
    } else if ((*found)->first_fault_ == nullptr) {
      (*found)->first_fault_ = address;
    }
  }

  void uninstall() const {
    ::sigaction(SIGSEGV, &old_segv_action_, nullptr);
    ::sigaction(SIGBUS, &old_bus_action_, nullptr);
  }

  std::mutex mutex_;
  std::unordered_set<GuardedBlock*> blocks_;
  struct sigaction old_segv_action_{};
  struct sigaction old_bus_action_{};
};

std::unique_ptr<GuardedBlock> GuardedBlock::make(std::size_t size, std::size_t alignment) {
  const std::size_t padded = rounded_up(size, alignment);
  const std::size_t open = rounded_up(padded, static_cast<std::size_t>(::sysconf(_SC_PAGESIZE)));
  const std::size_t guard = std::max(open, least_guard);
  const std::size_t whole = open + 4 * guard;
  void* start = ::mmap(nullptr, whole, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;
  std::unique_ptr<GuardedBlock> block(new GuardedBlock);
  block->mapping_ = {static_cast<std::byte*>(start), whole};
  block->near_ = block->mapping_.subspan(guard, open + 2 * guard);
  const std::span<std::byte> pages = block->near_.subspan(guard, open);
  if (!allow_access(pages)) return nullptr;
#ifdef MADV_HUGEPAGE
  ::madvise(pages.data(), open, MADV_HUGEPAGE);
#endif
  block->before_ = pages.first(open - padded).last(std::min(open - padded, cache_line));
  block->bytes_ = pages.last(padded).first(size);
  block->after_ = pages.last(padded - size);
  std::ranges::fill(block->before_, guard_byte);
  std::ranges::fill(block->after_, guard_byte);
  FaultHandler::instance().add(block.get());
  return block;
}

GuardedBlock::~GuardedBlock() {
  FaultHandler::instance().remove(this);
  ::munmap(mapping_.data(), mapping_.size());
}

std::optional<Overrun> GuardedBlock::overrun() const {
  const std::byte* address = first_fault_;
  for (const std::span<std::byte> zone : {before_, after_}) {
    const auto written =
        std::ranges::find_if(zone, [](std::byte byte) { return byte != guard_byte; });
    if (written != zone.end()) address = &*written;
  }
  if (address == nullptr) return std::nullopt;
  return Overrun{address - bytes_.data(), bytes_.size()};
}

}  // namespace wattlab::jit
