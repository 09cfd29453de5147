#pragma once

#include <list>
#include <stop_token>

#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/lab/phases/ledger.h"

namespace wattlab::lab {

/// Tells the programs that this one starts from now on to send their marks and NVTX ranges to a
/// socket in a new private folder. It changes the environment, so call it before any thread is
/// made.
Result<TemporaryFolder> announce_phases();

/// Takes the marks that this user's programs send; see protocol.h. For one thread at a time.
class PhaseListener {
 public:
  /// Listens where programs with this one's environment send. Fails if another listener is there,
  /// or if other users could reach the place.
  static Result<std::unique_ptr<PhaseListener>> open();
  PhaseListener(const PhaseListener&) = delete;
  ~PhaseListener();

  /// Until there is something to take, a stop is requested or the time is up.
  void wait(const std::stop_token& stop, Seconds limit);
  /// Enters what has come. It does not wait.
  void take(PhaseLedger& ledger);
  /// Takes what is left, and ends the open phases at `time`.
  void hang_up(PhaseLedger& ledger, Instant time);

  bool has_senders() const { return !senders_.empty(); }
  /// What the first of the latest programs to be connected together calls itself.
  const std::string& program() const { return program_; }

 private:
  struct Lane {
    std::vector<PhaseLedger::Ticket> open;
    /// Further ones inside those, which were over the limit.
    std::uint64_t dropped = 0;
  };

  struct Sender {
    Descriptor socket;
    std::string unread;
    std::map<std::string, Lane, std::less<>> lanes;
  };

  PhaseListener() = default;
  void accept(PhaseLedger& ledger);
  /// False once the sender has gone.
  bool read(Sender& sender, PhaseLedger& ledger);
  /// False for a line that cannot be used.
  bool enter(std::string_view line, Instant now, Sender& sender, PhaseLedger& ledger);
  static void end_all(const Sender& sender, PhaseLedger& ledger, Instant time);

  fs::path path_;
  /// Of the socket's folder, and locked.
  Descriptor folder_;
  Descriptor socket_;
  Pipe wake_;
  std::list<Sender> senders_;
  std::string program_;
  Instant settled_;
};

}  // namespace wattlab::lab
