#include "core/lab/phases/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <thread>

#include "core/base/text.h"
#include "core/lab/phases/protocol.h"
#include "core/runner/untrusted.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t max_senders = 512;
constexpr std::size_t max_line_bytes = 4096;
constexpr std::size_t max_lane_bytes = 64;
/// A sender's thread may be held up between reading the clock and writing.
constexpr Seconds longest_delay{2};

void make_private_and_prompt(const Descriptor& socket) {
  ::fcntl(socket.number(), F_SETFD, FD_CLOEXEC);
  ::fcntl(socket.number(), F_SETFL, O_NONBLOCK);
}

bool is_of_this_user(const Descriptor& socket) {
#ifdef __APPLE__
  uid_t user = 0;
  gid_t group = 0;
  return ::getpeereid(socket.number(), &user, &group) == 0 && user == ::geteuid();
#else
  ucred peer{};
  socklen_t size = sizeof peer;
  return ::getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         peer.uid == ::geteuid();
#endif
}

std::string plain_name(std::string_view text) {
  std::size_t size = std::min(text.size(), max_phase_name_bytes);
  // The cut must not fall inside a character.
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  std::string name = plain_text(text.substr(0, size));
  std::ranges::replace(name, '\t', ' ');
  return trim(name).empty() ? "(unnamed)" : name;
}

std::string_view take_word(std::string_view& line) {
  const std::string_view word = line.substr(0, line.find(' '));
  line.remove_prefix(std::min(word.size() + 1, line.size()));
  return word;
}

/// A time far from now is that of another clock, as in a container with its own.
Instant plausible(std::int64_t nanoseconds, Instant now) {
  const Instant time{std::chrono::nanoseconds(nanoseconds)};
  return time > now || time < after(now, Seconds(-60)) ? now : time;
}

}  // namespace

Result<TemporaryFolder> announce_phases() {
  TemporaryFolder folder = TRY(TemporaryFolder::create());
  // A socket's path has room for only about 100 bytes.
  ::setenv(phases_variable, (folder.path() / "p/s").c_str(), 1);
  const fs::path module = program_folder().parent_path() / "lib/wattlab/nvtx.so";
  // NVTX serves one tool, and another that has been named comes first.
  if (::access(module.c_str(), R_OK) == 0) ::setenv("NVTX_INJECTION64_PATH", module.c_str(), 0);
  return folder;
}

Result<std::unique_ptr<PhaseListener>> PhaseListener::open() {
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  if (!find_phases_socket(address.sun_path)) {
    return fail("the path of their socket is too long; set TMPDIR to a shorter one");
  }
  const fs::path path = fs::path(address.sun_path);
  const fs::path folder = path.parent_path();
  std::unique_ptr<PhaseListener> made(new PhaseListener);
  ::mkdir(folder.c_str(), S_IRWXU);
  made->folder_ =
      Descriptor(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status{};
  if (!made->folder_ || ::fstat(made->folder_.number(), &status) != 0) {
    return fail("cannot make {}: {}", folder.string(), last_system_error());
  }
  if (status.st_uid != ::geteuid() || (status.st_mode & (S_IRWXG | S_IRWXO)) != 0) {
    return fail("{} is open to other users", folder.string());
  }
  if (::flock(made->folder_.number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    return fail(FailureKind::unavailable, "another Wattlab is listening at {}", path.string());
  }
  // One that was killed has left its socket.
  if (std::error_code ignored; fs::is_socket(path, ignored)) fs::remove(path, ignored);
  made->wake_ = TRY(Pipe::create());
  made->socket_ = Descriptor(::socket(AF_UNIX, SOCK_STREAM, 0));
  make_private_and_prompt(made->socket_);
  const int socket = made->socket_.number();
  if (::bind(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      ::listen(socket, SOMAXCONN) != 0) {
    return fail("cannot listen at {}: {}", path.string(), last_system_error());
  }
  made->path_ = path;
  return made;
}

PhaseListener::~PhaseListener() {
  if (!path_.empty()) ::unlink(path_.c_str());
}

void PhaseListener::wait(const std::stop_token& stop, Seconds limit) {
  // Marks then come in batches, and a flood of them leaves the processor to the program.
  if (has_senders()) std::this_thread::sleep_for(std::chrono::microseconds(500));
  std::vector<pollfd> all{{wake_.reader.number(), POLLIN, 0}, {socket_.number(), POLLIN, 0}};
  for (const Sender& sender : senders_) all.push_back({sender.socket.number(), POLLIN, 0});
  const std::stop_callback wake(stop, [this] { wake_.writer.write_all("!"); });
  ::poll(all.data(), all.size(), static_cast<int>(to_milliseconds(limit)));
}

void PhaseListener::accept(PhaseLedger& ledger) {
  for (std::size_t i = 0; i < max_senders; ++i) {
    Descriptor socket(::accept(socket_.number(), nullptr, nullptr));
    if (!socket) return;
    if (!is_of_this_user(socket)) continue;
    if (senders_.size() == max_senders) {
      ledger.count_dropped();
      continue;
    }
    if (senders_.empty()) program_.clear();
    make_private_and_prompt(socket);
    senders_.push_back({std::move(socket)});
  }
}

void PhaseListener::take(PhaseLedger& ledger) {
  const Instant now = Clock::now();
  accept(ledger);
  senders_.remove_if([&](Sender& sender) {
    if (read(sender, ledger)) return false;
    end_all(sender, ledger, Clock::now());
    return true;
  });
  if (now - settled_ < longest_delay / 8) return;
  ledger.settle(after(now, -longest_delay));
  settled_ = now;
}

void PhaseListener::hang_up(PhaseLedger& ledger, Instant time) {
  accept(ledger);
  for (Sender& sender : senders_) {
    read(sender, ledger);
    end_all(sender, ledger, time);
  }
  senders_.clear();
}

void PhaseListener::end_all(const Sender& sender, PhaseLedger& ledger, Instant time) {
  for (const auto& [name, lane] : sender.lanes) {
    for (const PhaseLedger::Ticket ticket : lane.open) ledger.end(ticket, time);
  }
}

bool PhaseListener::read(Sender& sender, PhaseLedger& ledger) {
  // More than a socket holds, and yet a flood leaves the other senders their turn.
  constexpr int most_reads = 16;
  std::array<char, 1 << 16> bytes;
  for (int reads = 0; reads < most_reads; ++reads) {
    const ssize_t count = ::read(sender.socket.number(), bytes.data(), bytes.size());
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    const Instant now = Clock::now();
    std::string_view rest = sender.unread.append(bytes.data(), static_cast<std::size_t>(count));
    for (std::size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
      if (!enter(rest.substr(0, end), now, sender, ledger)) ledger.count_dropped();
    }
    sender.unread = std::string(rest.substr(0, max_line_bytes));
  }
  return true;
}

bool PhaseListener::enter(std::string_view line, Instant now, Sender& sender, PhaseLedger& ledger) {
  if (line.starts_with('=')) {
    if (program_.empty()) program_ = plain_name(line.substr(1));
    return true;
  }
  const bool begins = line.starts_with('+');
  if (!begins && !line.starts_with('-')) return false;
  const std::string_view name = take_word(line).substr(1);
  const std::optional<std::int64_t> stamp = parse_integer<std::int64_t>(take_word(line));
  if (!stamp || name.size() > max_lane_bytes) return false;
  const Instant time = plausible(*stamp, now);

  const auto known = sender.lanes.find(name);
  Lane* lane = known == sender.lanes.end() ? nullptr : &known->second;
  if (begins) {
    const bool is_full = lane != nullptr && lane->dropped > 0;
    const auto ticket = is_full ? std::nullopt : ledger.begin(plain_name(line), time);
    if (ticket) sender.lanes[std::string(name)].open.push_back(*ticket);
    if (!ticket && lane != nullptr) ++lane->dropped;
    return ticket.has_value();
  }
  // Its beginning was dropped, or came before this listener.
  if (lane == nullptr) return true;
  if (lane->dropped > 0) {
    --lane->dropped;
    return true;
  }
  ledger.end(lane->open.back(), time);
  lane->open.pop_back();
  if (lane->open.empty()) sender.lanes.erase(known);
  return true;
}

}  // namespace wattlab::lab
