// The processor time of `wattlab monitor` and of the window, beside btop. All run at once, at
// the same interval, and start-up is left out. The window draws on $DISPLAY, or else offscreen.
#include <fcntl.h>
#include <pty.h>
#include <sys/wait.h>
#include <unistd.h>

#include <QApplication>
#include <csignal>
#include <thread>

#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/base/text.h"
#include "ui/window/main_window.h"
#include "ui/window/style.h"

using namespace wattlab;

namespace {

/// A program on a terminal of 160 by 50, whose output is read and dropped.
class Watched {
 public:
  explicit Watched(Command command) {
    std::vector<char*> words;
    for (std::string& word : command) words.push_back(word.data());
    words.push_back(nullptr);
    const winsize size{50, 160, 0, 0};
    int terminal = -1;
    id_ = ::forkpty(&terminal, nullptr, nullptr, &size);
    if (id_ == 0) ::_exit(::execv(words[0], words.data()));
    terminal_ = Descriptor(terminal);
    ::fcntl(terminal, F_SETFL, O_NONBLOCK);
  }
  Watched(const Watched&) = delete;
  ~Watched() {
    if (id_ <= 0) return;
    ::kill(id_, SIGKILL);
    ::waitpid(id_, nullptr, 0);
  }

  void drain() const {
    for (std::string dropped; terminal_.read_some(dropped);) dropped.clear();
  }

  Seconds processor_time() const {
    clockid_t clock{};
    timespec time{};
    if (::clock_getcpuclockid(id_, &clock) == 0) ::clock_gettime(clock, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  }

 private:
  pid_t id_ = 0;
  Descriptor terminal_;
};

int show_window(int argc, char** argv) {
  if (qEnvironmentVariableIsEmpty("DISPLAY")) qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  ui::install_style();
  const Seconds interval(parse_double(argv[2]).value_or(100) / 1e3);
  ui::MainWindow window({interval});
  window.show_tab("Monitor");
  window.show();
  if (std::string_view(argv[1]) == "--hidden") window.hide();
  QApplication::setQuitOnLastWindowClosed(false);
  return QApplication::exec();
}

void compare(const fs::path& btop, const std::string& interval, Seconds length) {
  const TemporaryFolder settings = TemporaryFolder::create().value();
  fs::create_directory(settings.path() / "btop");
  if (!write_file(settings.path() / "btop/btop.conf", fmt::format("update_ms = {}\n", interval)))
    return;
  qputenv("XDG_CONFIG_HOME", settings.path().c_str());
  qputenv("LANG", "C.UTF-8");
  const fs::path self = program_folder() / "bench_monitor_cost";
  constexpr std::array names{"btop", "wattlab monitor", "window", "hidden window"};
  const std::array<Watched, 4> all{
      Watched({btop}), Watched({program_folder() / "wattlab", "monitor", "--interval", interval}),
      Watched({self, "--shown", interval}), Watched({self, "--hidden", interval})};
  const auto run_for = [&](Seconds time) {
    for (const Instant start = Clock::now(); elapsed_since(start) < time;) {
      std::ranges::for_each(all, &Watched::drain);
      std::this_thread::sleep_for(Seconds(0.005));
    }
    std::array<Seconds, 4> used;
    std::ranges::transform(all, used.begin(), &Watched::processor_time);
    return used;
  };
  const auto before = run_for(Seconds(3));
  const auto after = run_for(length);
  fmt::print("every {} ms, for {} s:\n", interval, length.count());
  for (std::size_t index = 0; index < all.size(); ++index) {
    const Seconds used = after[index] - before[index];
    fmt::print("  {:<16} {:6.2f} ms a second  {:.2f} of btop\n", names[index],
               to_milliseconds(used) / length.count(), used / (after[0] - before[0]));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3) return show_window(argc, argv);
  const std::optional<fs::path> btop = find_program("btop");
  if (!btop) {
    fmt::print("skipped: btop is not installed\n");
    return 0;
  }
  const Seconds length(argc == 2 ? parse_double(argv[1]).value_or(20) : 20);
  for (const char* interval : {"100", "1000"}) compare(*btop, interval, length);
}
