#include "core/telemetry/http/module.h"

#include <httplib.h>
#include <netinet/tcp.h>
#include <sys/resource.h>

#include <condition_variable>
#include <future>

struct WattlabHttpServer {
  struct Shared {
    httplib::Server http;
    std::mutex mutex;
    WattlabHttpHandler* handler = nullptr;
    void* context = nullptr;
    socket_t listener = INVALID_SOCKET;
  };

  std::shared_ptr<Shared> shared = std::make_shared<Shared>();
  std::thread thread;
  std::future<bool> ended;
};

namespace {

using namespace std::chrono_literals;
using Shared = WattlabHttpServer::Shared;

/// The library holds a thread for as long as a connection is open, so with its pool a few silent
/// clients would keep a scrape waiting.
class ThreadForEach final : public httplib::TaskQueue {
  /// void, or in later versions bool.
  using Taken = decltype(std::declval<TaskQueue>().enqueue({}));

 public:
  Taken enqueue(std::function<void()> task) override {
    count_->await_fewer_than(most_);
    count_->add(1);
    const auto serve = [count = count_, task = std::move(task)] {
      task();
      count->add(-1);
    };
    try {
      std::thread(serve).detach();
    } catch (const std::system_error&) {
      serve();
    }
    return static_cast<Taken>(true);
  }

  void shutdown() override { count_->await_fewer_than(1); }

 private:
  struct Count {
    void add(int more) {
      const std::scoped_lock lock(mutex);
      open += more;
      changed.notify_all();
    }
    void await_fewer_than(int limit) {
      std::unique_lock lock(mutex);
      changed.wait(lock, [&] { return open < limit; });
    }

    std::mutex mutex;
    std::condition_variable changed;
    int open = 0;
  };

  /// The sensors need descriptors too.
  static int most_connections() {
    rlimit descriptors{};
    ::getrlimit(RLIMIT_NOFILE, &descriptors);
    return static_cast<int>(std::clamp<rlim_t>(descriptors.rlim_cur / 2, 1, 512));
  }

  int most_ = most_connections();
  std::shared_ptr<Count> count_ = std::make_shared<Count>();
};

void reply(void* response, const char* content_type, const char* body) {
  auto& answer = *static_cast<httplib::Response*>(response);
  answer.status = 200;
  answer.set_content(body, content_type);
}

void answer(Shared& shared, const httplib::Request& request, httplib::Response& response) {
  if (request.method != "GET" && request.method != "HEAD") {
    response.status = 405;
    response.set_header("Allow", "GET, HEAD");
    return;
  }
  response.status = 404;
  const std::scoped_lock lock(shared.mutex);
  if (shared.handler) shared.handler(shared.context, request.path.c_str(), reply, &response);
}

void configure(Shared& shared) {
  httplib::Server& http = shared.http;
  // The library's SO_REUSEPORT would let two servers share a port, and each get half the scrapes.
  http.set_socket_options([&shared](socket_t socket) {
    shared.listener = socket;
    const int yes = 1;
    ::setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
#ifdef TCP_DEFER_ACCEPT
    // The kernel keeps a connection to itself until it has sent something, or for this long.
    const int seconds = 10;
    ::setsockopt(socket, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
#endif
  });
  http.new_task_queue = [] { return new ThreadForEach; };
  http.set_keep_alive_max_count(1);
  http.set_keep_alive_timeout(2);
  http.set_read_timeout(2);
  http.set_pre_routing_handler(
      [&shared](const httplib::Request& request, httplib::Response& response) {
        answer(shared, request, response);
        return httplib::Server::HandlerResponse::Handled;
      });
}

WattlabHttpServer* start(const char* host, int* port, WattlabHttpHandler* handler, void* context,
                         int* error) {
  auto server = std::make_unique<WattlabHttpServer>();
  Shared& shared = *server->shared;
  shared.handler = handler;
  shared.context = context;
  configure(shared);
  errno = 0;
  if (*port == 0) {
    *port = shared.http.bind_to_any_port(host);
  } else if (!shared.http.bind_to_port(host, *port)) {
    *port = -1;
  }
  *error = errno;
  if (*port < 0) return nullptr;
  // The library lets only five connections wait, and the sixth is retried after a second.
  ::listen(shared.listener, SOMAXCONN);
  std::packaged_task<bool()> listen(
      [owner = server->shared] { return owner->http.listen_after_bind(); });
  server->ended = listen.get_future();
  server->thread = std::thread(std::move(listen));
  // The library ignores a stop that comes before this.
  while (!shared.http.is_running() && server->ended.wait_for(1ms) == std::future_status::timeout) {
  }
  return server.release();
}

void stop(WattlabHttpServer* handle) {
  const std::unique_ptr<WattlabHttpServer> server(handle);
  server->shared->http.stop();
  {
    const std::scoped_lock lock(server->shared->mutex);
    server->shared->handler = nullptr;
  }
  // A client that sends slowly could keep its thread for ever.
  if (server->ended.wait_for(500ms) == std::future_status::timeout) return server->thread.detach();
  server->thread.join();
}

}  // namespace

const WattlabHttp* wattlab_http_1() {
  static constexpr WattlabHttp functions{start, stop};
  return &functions;
}
