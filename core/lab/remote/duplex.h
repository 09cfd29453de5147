#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "core/base/process.h"
#include "core/runner/frame.h"

namespace wattlab::lab {

enum class MessageKind : std::uint32_t {
  alive,
  // To the agent. Those from `ping` on are requests, whose answers carry their id.
  file_begin,
  file_data,
  file_end,
  file_remove,
  cancel,
  ping,
  confirm_files,
  list_devices,
  sample,
  job,
  execute,
  // From the agent. `done` or `refusal` ends a request.
  hello,
  pong,
  tick,
  progress,
  tensor,
  checked,
  output,
  errors,
  refusal,
  done,
};

enum class RequestId : std::uint32_t {};

struct Message {
  MessageKind kind{};
  RequestId id{};
  std::string body;
};

/// A message goes in pieces of at most this size, so that a large one holds up no other.
inline constexpr std::size_t max_piece_bytes = 256 << 10;

/// The frame for one piece, after which `more` bytes of the message follow.
std::string frame_piece(MessageKind kind, RequestId id, std::string_view piece,
                        std::size_t more = 0);

/// Cuts a byte stream into messages, within the limits for their kinds.
class MessageReader {
 public:
  MessageReader();
  /// Append what is read to this.
  std::string& buffer() { return frames_.buffer(); }
  /// Empty until a whole message is there.
  Result<std::optional<Message>> next();

 private:
  FrameReader frames_;
  std::map<RequestId, Message> unfinished_;
  std::size_t unfinished_bytes_ = 0;
};

/// One end of a link: a thread that moves messages both ways and notices silence.
class Duplex {
 public:
  struct Streams {
    Descriptor from;
    Descriptor to;
    /// Optional. Its last line helps to say why the link ended.
    Descriptor errors;
    /// What has been read from `from` already.
    std::string start;
  };
  /// All are called on the link's thread.
  struct Events {
    /// A failure ends the link.
    std::function<Status(Message)> message;
    /// About once a second. It must post something, as a sign of life.
    std::function<void()> beat;
    std::function<void(Failure)> ended;
  };

  Duplex(Streams streams, Pipe wake, Seconds timeout);
  ~Duplex();
  void start(Events events);
  /// Ends the link and waits for its thread.
  void close();

  /// The body is `head` and `rest` joined. Waits while much is unsent, so it is not for the link's
  /// own thread. False if the link has ended.
  bool send(MessageKind kind, RequestId id, std::string_view head, std::string_view rest = {});
  /// For a small message. It never waits.
  void post(MessageKind kind, RequestId id = {}, std::string_view body = {});
  /// From now on, bears at least this much silence.
  void extend_timeout(Seconds timeout);

 private:
  Status pump(const std::stop_token& closing);
  Status deliver();
  Status transfer(bool& heard);
  bool write_some();
  Failed closed() const;
  void enqueue(std::string_view frame);

  Streams streams_;
  Pipe wake_;
  std::atomic<Seconds> timeout_;
  Events events_;
  MessageReader reader_;
  std::string errors_;

  std::mutex mutex_;
  std::condition_variable drained_;
  std::string unsent_;
  bool ended_ = false;
  std::jthread thread_;
};

}  // namespace wattlab::lab
