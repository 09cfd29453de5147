#pragma once

#include <thread>

#include "core/lab/phases/listener.h"
#include "core/lab/study/usage.h"

namespace wattlab::lab {

/// Like measure_usage, with the phases that come to the listener meanwhile. It may be null.
Usage measure_program(const fs::path& sysroot, PhaseListener* listener,
                      const std::function<void()>& work);

/// The phases of the programs that were connected together, so far.
struct MarkedProgram {
  std::string name;
  /// It has no devices' totals.
  Usage usage;
  bool has_ended = false;
};

/// Listens for programs that Wattlab did not start, and reads the sensors while there are any.
/// While another listener has the socket, it waits for its turn.
class PhaseWatch {
 public:
  /// `tell` is called on a thread of this object's, about twice a second.
  explicit PhaseWatch(std::function<void(MarkedProgram)> tell, fs::path sysroot = "/");

 private:
  void listen(const std::stop_token& stop) const;
  void follow(PhaseListener& listener, PhaseLedger& ledger, Instant start,
              const std::stop_token& stop) const;

  std::function<void(MarkedProgram)> tell_;
  fs::path sysroot_;
  std::jthread thread_;
};

}  // namespace wattlab::lab
