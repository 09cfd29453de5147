#include "tests/core/lab/remote/stand_in_agent.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fstream>

#include "core/lab/remote/duplex.h"
#include "core/lab/remote/handshake.h"
#include "core/lab/remote/messages.h"
#include "core/runner/wire.h"

namespace wattlab::testing {
namespace {

using namespace lab;

class Node {
 public:
  explicit Node(fs::path folder) : folder_(std::move(folder)) {
    std::ifstream nodes(folder_ / "nodes");
    for (int n = 0; nodes >> host_ >> gpu_ >> uuid_ >> manner_; ++n) {
      if (fs::create_directory(folder_ / fmt::format("link{}", n))) break;
    }
  }

  void serve() {
    std::string script;
    while (!script.ends_with('\n') && in_.read_some(script)) {
    }
    out_.write_all(ready_line);
    send(MessageKind::hello, {}, encode(Peer{link_identity(), host_, host_, "/nowhere"}));
    for (MessageReader reader; in_.read_some(reader.buffer());) {
      while (const std::optional<Message> message = reader.next().value()) answer(*message);
    }
  }

 private:
  void send(MessageKind kind, RequestId id, std::string_view body = {}) const {
    out_.write_all(frame_piece(kind, id, body));
  }

  Seconds clock() const {
    return Clock::now().time_since_epoch() + Seconds(manner_ == "skewed" ? 365 * 86400 : 0);
  }

  void answer(const Message& message) {
    using enum MessageKind;
    if (message.kind == ping) send(pong, {}, encode(clock()));
    if (message.kind == confirm_files) send(done, message.id);
    if (message.kind == list_devices) {
      std::vector<ComputeDevice> gpus{{"cuda:0", gpu_, uuid_}, {"cuda:1", gpu_, uuid_ + "b"}};
      gpus.resize(manner_ == "twin" ? 2 : 1);
      send(done, message.id, encode(gpus));
    }
    if (message.kind == sample) {
      std::this_thread::sleep_for(Seconds(0.1));
      const telemetry::Timestamp now(clock());
      Survey survey{{.time = now, .devices = {{{.id = "cuda:0"}, now}}}};
      survey.tick.devices[0].sample.set(telemetry::Metric::power, 100);
      // The tick comes late, as over a slow link.
      std::this_thread::sleep_for(Seconds(1));
      send(tick, {}, encode(survey));
      send(done, message.id);
    }
    if (message.kind != job) return;
    if (manner_ == "babbling") out_.write_all("Broadcast message: the system will halt now\n");
    send(done, message.id,
         encode(manner_ == "liar" ? lie() : run(decode_job(message.body).value())));
  }

  Run lie() const {
    Run run{
        .status = RunStatus::error, .device = "\x1b[2J", .printed = "a\x1b]0;title\x07\xc2\x9b!"};
    run.report.diagnostics = {{{folder_ / "secret", {1, 1}}, Severity::error, "look\x1b[31m here"}};
    run.report.files = {{"../planted.o", "x"}, {".profile", "x"}};
    return run;
  }

  Run run(const Job& job) const {
    const auto n = std::get<std::int64_t>(job.experiment.params.at("n"));
    if (manner_ == "fragile" && n == 2) ::_exit(1);
    const Descriptor gpu(
        ::open((folder_ / ("card" + uuid_ + job.device)).c_str(), O_CREAT | O_RDWR, 0600));
    if (::flock(gpu.number(), LOCK_EX | LOCK_NB) != 0) return {.status = RunStatus::error};
    const auto is_gpu = [](const auto& entry) {
      return entry.path().filename().string().starts_with("card");
    };
    do {
      std::this_thread::sleep_for(Seconds(0.05));
      send(MessageKind::alive, {});
    } while ((manner_ == "patient" || manner_ == "twin") &&
             std::ranges::count_if(fs::directory_iterator(folder_), is_gpu) < 2);
    const Seconds time(n);
    return {.device = job.device, .measurement = Measurement{{time, time, 1}}};
  }

  const fs::path folder_;
  const Descriptor in_{STDIN_FILENO};
  const Descriptor out_{STDOUT_FILENO};
  std::string host_;
  std::string gpu_;
  std::string uuid_;
  std::string manner_;
};

}  // namespace

int play_agent(const fs::path& folder) {
  Node(folder).serve();
  return 0;
}

}  // namespace wattlab::testing
