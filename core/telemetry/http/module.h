#pragma once

// The interface of lib/wattlab/http.so. It keeps cpp-httplib, and the OpenSSL that this needs, out
// of every program but a running `serve`. The two sides may have different C++ libraries, so only C
// types cross.

extern "C" {

struct WattlabHttpServer;

/// Sets the answer to a request. It copies the text.
using WattlabHttpReply = void(void* response, const char* content_type, const char* body);
/// Called on any thread, for one GET or HEAD at a time. Without a reply the answer is 404.
using WattlabHttpHandler = void(void* context, const char* path, WattlabHttpReply* reply,
                                void* response);

struct WattlabHttp {
  /// Listens on `*port`, or on a free one that it puts there if that is 0. On failure it gives
  /// null, and errno or 0 in `*error`.
  WattlabHttpServer* (*start)(const char* host, int* port, WattlabHttpHandler* handler,
                              void* context, int* error);
  /// The handler is not called after this.
  void (*stop)(WattlabHttpServer* server);
};

const WattlabHttp* wattlab_http_1();
}
