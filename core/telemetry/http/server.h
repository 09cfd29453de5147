#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "core/base/result.h"

namespace wattlab::telemetry {

struct Endpoint {
  std::string host = "127.0.0.1";
  /// 0 for any that is free.
  int port = 9847;

  /// "ADDRESS:PORT" or "[IPV6]:PORT". Either part may be left out.
  static Result<Endpoint> parse(std::string_view text);
  std::string text() const;
};

struct HttpPage {
  std::string content_type;
  std::string body;
};

/// Answers GET requests on threads of its own, for as long as it lives.
class HttpServer {
 public:
  /// Gives nothing for a path that does not exist. It is called for one request at a time.
  using Handler = std::function<std::optional<HttpPage>(std::string_view path)>;

  static Result<HttpServer> start(Endpoint endpoint, Handler handler);

  /// With the port that was taken.
  const Endpoint& endpoint() const { return endpoint_; }

 private:
  Endpoint endpoint_;
  std::shared_ptr<void> running_;
};

}  // namespace wattlab::telemetry
