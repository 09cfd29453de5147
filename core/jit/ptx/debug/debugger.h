#pragma once

#include <mutex>

#include "core/jit/ptx/debug/trace.h"
#include "core/jit/ptx/runtime/access.h"
#include "core/kernel/debug.h"

namespace wattlab::jit::simt {

/// Decides where a module's launches stop, and keeps the state of the warp there. With no request
/// it only notes which thread faults.
class Debugger {
 public:
  Debugger(const ptx::Module& module, std::shared_ptr<const DebugRequest> request);

  /// Whether the next launch needs code that calls the hooks below, and one host thread.
  bool traces() const;
  void start_launch(const DeviceMemory& memory);
  /// A stop that was asked for becomes FailureKind::cancelled.
  Status finish_launch(Status status);
  /// It has ended the launch itself.
  bool has_halted() const { return halt_.has_value(); }
  /// Where the last launch stopped, or null. It has a moment and no registers if that moment had
  /// passed before it was known to matter, as that of the last store or of a wrong expect_tx, or
  /// if the warp's registers were not traced.
  const std::shared_ptr<const StoppedWarp>& stopped() const { return stopped_; }

  /// Any thread may tell of an error, which may or may not end the launch.
  void note(const Warp& warp, int lane, const Diagnostic& error);
  void observe(const Warp& warp, const Access& access) {
    if (watched_.size != 0 && access.intent != Intent::read) watch(warp, access);
  }

  /// Some mistakes are found long after they are made. `remember` keeps the present moment under a
  /// key, and `blame` says that the next error was made then.
  static void remember(const Warp& warp, const void* key);
  static void blame(const Warp& warp, const void* key);

  // The hooks of debugged code.

  /// At the start of a function.
  static Helper enter;
  /// The variant is the register's symbol, the count its component, and the scalar points at
  /// values.
  static Helper write;
  /// Before a plain store, which may not come to `observe`. The scalar is the base of the address.
  static Helper store;
  /// Before each instruction. The code returns what this gives, unless that is null.
  static const Stop* step(Warp& warp, const Site& site, Mask lanes);

 private:
  struct Sighting {
    Diagnostic error;
    StoppedWarp warp;
  };

  Trace& trace_of(const Frame* frame);
  const Stop* advance(Warp& warp, const Site& site, Mask lanes);
  int line_number(int ptx_line) const;
  Mask entering_line(const Trace& trace, const Site& site, Mask lanes) const;
  /// These give the lanes to stop for.
  Mask find_stop(const Warp& warp, const Trace& trace, const Site& site, Mask lanes);
  Mask find_breakpoint(const Warp& warp, const Trace& trace, const Site& site, Mask lanes,
                       bool may_stop);
  bool is_worth_tracing(const Warp& warp) const;
  void read_state(const Warp& warp, StoppedWarp& state);
  void watch(const Warp& warp, const Access& access);

  const ptx::Module& module_;
  std::shared_ptr<const DebugRequest> request_;
  std::size_t launches_ = 0;
  std::uint64_t steps_ = 0;
  Instant start_;

  std::unordered_map<const Frame*, Trace> traces_;
  std::pair<const Frame*, Trace*> last_trace_;
  /// By line of PTX.
  std::vector<bool> has_breakpoint_;
  /// By breakpoint.
  std::vector<std::int64_t> hits_;
  /// The warp of the request's first moment, while it lasts, and its block.
  const Warp* followed_ = nullptr;
  std::uint64_t followed_block_ = 0;
  DeviceRange watched_;

  std::unordered_map<const void*, std::uint64_t> remembered_;
  std::optional<std::uint64_t> blamed_;

  StopCause cause_ = StopCause::fault;
  const Breakpoint* breakpoint_ = nullptr;
  std::optional<FailureKind> halt_;
  std::mutex mutex_;
  std::vector<Sighting> sightings_;
  std::shared_ptr<const StoppedWarp> stopped_;
  std::optional<Moment> last_store_;
};

}  // namespace wattlab::jit::simt
