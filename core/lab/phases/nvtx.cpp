// lib/wattlab/nvtx.so, which NVTX loads into a program when NVTX_INJECTION64_PATH names it. It
// sends each range as a phase. The numbers and layouts are those of NVIDIA's
// nvtx3/nvtxDetail/nvtxTypes.h.

#include <fcntl.h>
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <atomic>
#include <bit>
#include <cerrno>
#include <cinttypes>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "core/lab/phases/protocol.h"

namespace {

using Name = std::array<char, 256>;
using Handle = const void*;

/// nvtxEventAttributes_t.
struct Event {
  std::uint16_t version;
  std::uint16_t size;
  std::uint32_t category;
  std::int32_t colour_type;
  std::uint32_t colour;
  std::int32_t payload_type;
  std::int32_t reserved;
  std::uint64_t payload;
  enum class Kind : std::int32_t { ascii = 1, unicode, registered } message_type;
  const void* message;
};

constexpr std::int64_t second = 1'000'000'000;

std::int64_t nanoseconds() {
  timespec now{};
#ifdef __APPLE__
  ::clock_gettime(CLOCK_MONOTONIC_RAW, &now);
#else
  ::clock_gettime(CLOCK_MONOTONIC, &now);
#endif
  return now.tv_sec * second + now.tv_nsec;
}

Name name_of(const char* text) {
  Name name{};
  for (std::size_t i = 0; text != nullptr && text[i] != '\0' && i + 1 < name.size(); ++i) {
    name[i] = text[i] == '\n' ? ' ' : text[i];
  }
  return name;
}

/// As UTF-8, whatever the program's locale.
Name name_of(const wchar_t* text) {
  Name name{};
  for (std::size_t at = 0; text != nullptr && *text != 0 && at + 4 < name.size(); ++text) {
    const auto code = std::bit_cast<std::uint32_t>(*text);
    const int more = code < 0x80 ? 0 : (code < 0x800 ? 1 : (code < 0x10000 ? 2 : 3));
    name[at++] = static_cast<char>((more == 0 ? 0 : 0xFF80U >> more) | code >> (6 * more));
    for (int i = more - 1; i >= 0; --i)
      name[at++] = static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
  }
  return name_of(name.data());
}

Name name_of(const Event* event) {
  if (event == nullptr) return {};
  if (event->message_type == Event::Kind::unicode) {
    return name_of(static_cast<const wchar_t*>(event->message));
  }
  const bool has_text =
      event->message_type == Event::Kind::ascii || event->message_type == Event::Kind::registered;
  return name_of(has_text ? static_cast<const char*>(event->message) : nullptr);
}

/// The process's one connection. With no listener, it looks for one each second.
class Connection {
 public:
  void send(char sign, char kind, std::uint64_t lane, Handle domain, const char* name) {
    const std::int64_t now = nanoseconds();
    if (now < next_try_) return;
    const int programs_error = errno;
    std::array<char, sizeof(Name) + 96> line;
    std::snprintf(line.data(), line.size(), "%c%c%" PRIx64 ".%p %" PRId64 " %s\n", sign, kind, lane,
                  domain, now, name);
    pthread_mutex_lock(&mutex_);
    if ((socket_ < 0 && !connect()) || !write(line.data())) {
      close();
      next_try_ = nanoseconds() + second;
    }
    pthread_mutex_unlock(&mutex_);
    errno = programs_error;
  }

  void leave_to_parent() {
    close();
    pthread_mutex_init(&mutex_, nullptr);
  }

 private:
  bool connect() {
    sockaddr_un address{};
    address.sun_family = AF_UNIX;
    struct stat status{};
    if (!wattlab::lab::find_phases_socket(address.sun_path) ||
        ::stat(address.sun_path, &status) != 0 || status.st_uid != ::geteuid()) {
      return false;
    }
    socket_ = ::socket(AF_UNIX, SOCK_STREAM, 0);
    ::fcntl(socket_, F_SETFD, FD_CLOEXEC);
    // A listener that has been stopped must not hold the program up for good.
    const timeval limit{5, 0};
    ::setsockopt(socket_, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
#ifdef __APPLE__
    const char* program = ::getprogname();
#else
    const char* program = program_invocation_short_name;
#endif
    return ::connect(socket_, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
           write("=") && write(name_of(program).data()) && write("\n");
  }

  bool write(const char* text) const {
    while (*text != '\0') {
      const ssize_t sent = ::send(socket_, text, std::strlen(text), MSG_NOSIGNAL);
      if (sent < 0 && errno != EINTR) return false;
      if (sent > 0) text += sent;
    }
    return true;
  }

  void close() {
    if (socket_ >= 0) ::close(socket_);
    socket_ = -1;
  }

  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
  int socket_ = -1;
  std::atomic<std::int64_t> next_try_ = 0;
};

// NVTX's callbacks take no context.
constinit Connection connection;
constinit std::atomic<std::uint64_t> ranges_started = 0;
constinit thread_local int depth = 0;

std::uint64_t this_thread() { return reinterpret_cast<std::uintptr_t>(&depth); }

template <typename Message>
int push_in(Handle domain, const Message* message) {
  connection.send('+', 't', this_thread(), domain, name_of(message).data());
  return depth++;
}

int pop_in(Handle domain) {
  if (depth == 0) return -1;
  connection.send('-', 't', this_thread(), domain, "");
  return --depth;
}

template <typename Message>
int push(const Message* message) {
  return push_in(nullptr, message);
}

int pop() { return pop_in(nullptr); }

/// Such a range may end on any thread, so it has a lane to itself.
template <typename Message>
std::uint64_t start(const Message* message) {
  const std::uint64_t range = ++ranges_started;
  connection.send('+', 'r', range, nullptr, name_of(message).data());
  return range;
}

void end(std::uint64_t range) { connection.send('-', 'r', range, nullptr, ""); }
std::uint64_t start_in(Handle /*domain*/, const Event* event) { return start(event); }
void end_in(Handle /*domain*/, std::uint64_t range) { end(range); }

/// NVTX has no call to release these. They are kept in a list, or a leak checker in the user's
/// program would fail it.
struct Registered {
  Name text;
  Registered* earlier;
};
std::atomic<Registered*> last_registered;

/// A handle is the text itself.
template <typename Letter>
Handle register_string(Handle /*domain*/, const Letter* text) {
  auto* kept = static_cast<Registered*>(std::malloc(sizeof(Registered)));
  if (kept == nullptr) return nullptr;
  kept->text = name_of(text);
  kept->earlier = last_registered.exchange(kept);
  return kept->text.data();
}

/// Libraries that create a domain of one name share it, so its handle is a hash of the name.
template <typename Letter>
Handle create_domain(const Letter* text) {
  std::uintptr_t hash = 0;
  for (const char letter : name_of(text)) hash = hash * 131 + static_cast<unsigned char>(letter);
  return reinterpret_cast<Handle>(hash | 1);
}

using Function = void (*)();

/// NvtxExportTableCallbacks.
struct Callbacks {
  std::size_t size;
  int (*get_module)(int module, Function*** table, unsigned* size);
};

/// Sets a module's functions from number `first` on.
template <typename... Functions>
bool install(const Callbacks& callbacks, int module, unsigned first, Functions*... functions) {
  Function** table = nullptr;
  unsigned size = 0;
  if (callbacks.get_module(module, &table, &size) == 0 || first + sizeof...(functions) > size) {
    return false;
  }
  ((*table[first++] = reinterpret_cast<Function>(functions)), ...);
  return true;
}

}  // namespace

/// Each library of a program has its own copy of NVTX, and each calls this.
extern "C" int InitializeInjectionNvtx2(const void* (*get_export_table)(std::uint32_t id)) {
  constexpr int callbacks_table = 1;
  constexpr int core = 1;
  constexpr int domains = 5;
  const auto* callbacks = static_cast<const Callbacks*>(get_export_table(callbacks_table));
  if (callbacks == nullptr ||
      !install(*callbacks, core, 4, &start<Event>, &start<char>, &start<wchar_t>, &end,
               &push<Event>, &push<char>, &push<wchar_t>, &pop)) {
    return 0;
  }
  install(*callbacks, domains, 2, &start_in, &end_in, &push_in<Event>, &pop_in);
  install(*callbacks, domains, 10, &register_string<char>, &register_string<wchar_t>,
          &create_domain<char>, &create_domain<wchar_t>);
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once,
               [] { pthread_atfork(nullptr, nullptr, [] { connection.leave_to_parent(); }); });
  return 1;
}
