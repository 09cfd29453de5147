#include "core/lab/remote/agent.h"

#include "app/interruption.h"
#include "app/terminal.h"
#include "app/via.h"
#include "core/lab/phases/listener.h"
#include "core/lab/remote/handshake.h"

namespace wattlab::app {
namespace {

struct AgentFlags {
  bool identify = false;
  std::optional<double> timeout;
};

ExitCode perform(const AgentFlags& flags) {
  if (flags.identify) {
    fmt::print("{}\n", lab::link_identity());
    return ExitCode::done;
  }
  // A hang-up also ends the input, after which there is cleaning up to do.
  std::signal(SIGHUP, [](int) {});
  const Result<TemporaryFolder> phases = lab::announce_phases();
  const Interruption interruption;
  const Seconds timeout = flags.timeout ? Seconds(*flags.timeout) : lab::Route().timeout;
  const Status served = lab::serve_link(timeout, interruption.token());
  return served ? ExitCode::done : report(served.error());
}

}  // namespace

Action declare_agent(Flags& flags) {
  auto chosen = std::make_shared<AgentFlags>();
  flags.flag("--identify", chosen->identify, "Print the version and the protocol");
  flags.option("--timeout", "S", chosen->timeout, 0.5, 86400, "Give up after this much silence");
  return [chosen] { return perform(*chosen); };
}

}  // namespace wattlab::app
