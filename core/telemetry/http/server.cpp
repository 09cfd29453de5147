#include "core/telemetry/http/server.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>

#include "core/base/files.h"
#include "core/base/library.h"
#include "core/base/text.h"
#include "core/telemetry/http/module.h"

namespace wattlab::telemetry {
namespace {

Result<const WattlabHttp*> load_module() {
  const fs::path path = program_folder().parent_path() / "lib/wattlab/http.so";
  const Result<Library> library = Library::open("WATTLAB_HTTP_LIBRARY", {path});
  if (!library) {
    return fail(FailureKind::unavailable,
                "serving needs lib/wattlab/http.so beside bin/, as the tarball and the .deb have "
                "it: {}",
                library.error().message());
  }
  decltype(wattlab_http_1)* functions = nullptr;
  TRY(library->bind(functions, "wattlab_http_1"));
  return functions();
}

void handle(void* context, const char* path, WattlabHttpReply* reply, void* response) {
  const std::optional<HttpPage> page = (*static_cast<HttpServer::Handler*>(context))(path);
  if (page) reply(response, page->content_type.c_str(), page->body.c_str());
}

std::string_view explain(int error) {
  switch (error) {
    case EADDRINUSE:
      return "the port is in use; choose another with --listen, or 0 for any";
    case EACCES:
      return "this user may not take that port; choose one above 1023";
    case EAFNOSUPPORT:
      return "this machine has no IPv6";
    default:
      return "that is not an address of this machine";
  }
}

}  // namespace

Result<Endpoint> Endpoint::parse(std::string_view text) {
  std::string_view host = text;
  std::optional<std::string_view> port;
  if (const std::size_t close = text.find(']'); text.starts_with('[') && close != text.npos) {
    host = text.substr(1, close - 1);
    const std::string_view rest = text.substr(close + 1);
    if (!rest.empty()) port = rest.starts_with(':') ? rest.substr(1) : "";
  } else if (std::ranges::count(text, ':') > 1 || text.find_first_of("[]/") != text.npos) {
    return fail("'{}' is not ADDRESS:PORT, such as 127.0.0.1:9847 or [::1]:9847", text);
  } else if (const std::size_t colon = text.find(':'); colon != text.npos) {
    host = text.substr(0, colon);
    port = text.substr(colon + 1);
  } else if (parse_integer<long long>(text)) {
    port = std::exchange(host, {});
  }
  Endpoint endpoint;
  if (!host.empty()) endpoint.host = host;
  if (!port) return endpoint;
  const std::optional<std::uint16_t> number = parse_integer<std::uint16_t>(*port);
  if (!number) return fail("'{}' does not end in a port from 0 to 65535", text);
  endpoint.port = *number;
  return endpoint;
}

std::string Endpoint::text() const {
  return fmt::format("{}:{}", host.find(':') == host.npos ? host : '[' + host + ']', port);
}

Result<HttpServer> HttpServer::start(Endpoint endpoint, Handler handler) {
  const WattlabHttp* http = TRY(load_module());
  const auto kept = std::make_shared<Handler>(std::move(handler));
  int port = endpoint.port;
  int error = 0;
  WattlabHttpServer* running =
      http->start(endpoint.host.c_str(), &port, handle, kept.get(), &error);
  if (running == nullptr) return fail("cannot listen on {}: {}", endpoint.text(), explain(error));
  HttpServer server;
  server.endpoint_ = {std::move(endpoint.host), port};
  server.running_.reset(running, [http, kept](WattlabHttpServer* it) { http->stop(it); });
  return server;
}

}  // namespace wattlab::telemetry
