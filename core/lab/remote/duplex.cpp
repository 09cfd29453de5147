#include "core/lab/remote/duplex.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "core/lab/remote/handshake.h"
#include "core/runner/answer.h"
#include "core/tensor/tensor.h"

namespace wattlab::lab {
namespace {

struct Envelope {
  MessageKind kind;
  RequestId id;
  std::uint64_t more;
};
static_assert(sizeof(Envelope) == 16);

constexpr std::size_t max_unfinished_messages = 256;

std::size_t limit_of(MessageKind kind) {
  using enum MessageKind;
  if (kind == tensor) return max_tensor_bytes + max_piece_bytes;
  if (kind == job || kind == checked || kind == done) return max_frame_bytes;
  return std::size_t{4} << 20;
}

Failed broken(std::string_view why) {
  return fail(FailureKind::unavailable, "it sent what is not Wattlab's protocol ({})", why);
}

void never_block(const Descriptor& file) {
  if (file) ::fcntl(file.number(), F_SETFL, ::fcntl(file.number(), F_GETFL) | O_NONBLOCK);
}

/// False at the end of the stream.
bool read_ready(const Descriptor& file, std::string& into) {
  return file.read_some(into) || errno == EAGAIN;
}

}  // namespace

std::string frame_piece(MessageKind kind, RequestId id, std::string_view piece, std::size_t more) {
  const Envelope envelope{kind, id, more};
  std::string frame = frame_header(FrameKind::link, sizeof envelope + piece.size() + 1);
  frame += as_chars(std::as_bytes(std::span(&envelope, 1)));
  frame += piece;
  // Slurm holds output back until its line ends.
  frame += '\n';
  return frame;
}

MessageReader::MessageReader() : frames_(sizeof(Envelope) + max_piece_bytes + 1) {}

Result<std::optional<Message>> MessageReader::next() {
  while (true) {
    const Result<std::optional<Frame>> frame = frames_.next();
    if (!frame) return broken("a bad frame");
    if (!*frame) return std::nullopt;
    const std::string_view payload = (*frame)->payload;
    Envelope envelope{};
    if ((*frame)->kind != FrameKind::link || payload.size() <= sizeof envelope ||
        payload.back() != '\n') {
      return broken("a bad frame");
    }
    std::memcpy(&envelope, payload.data(), sizeof envelope);
    if (envelope.kind > MessageKind::done) return broken("an unknown message");
    const std::string_view piece =
        payload.substr(sizeof envelope, payload.size() - sizeof envelope - 1);

    const auto earlier = unfinished_.find(envelope.id);
    const bool continues = earlier != unfinished_.end() && earlier->second.kind == envelope.kind;
    if (!continues && envelope.more == 0)
      return Message{envelope.kind, envelope.id, std::string(piece)};
    Message& message =
        unfinished_.try_emplace(envelope.id, Message{envelope.kind, envelope.id}).first->second;
    if (message.kind != envelope.kind) return broken("a message that was cut short");
    const std::size_t limit = limit_of(envelope.kind);
    unfinished_bytes_ += piece.size();
    if (envelope.more > limit || message.body.size() + piece.size() + envelope.more > limit ||
        unfinished_.size() > max_unfinished_messages || unfinished_bytes_ > max_answer_bytes()) {
      return broken("a message that is too large");
    }
    message.body += piece;
    TRY(reserve_announced(message.body, message.body.size() + envelope.more));
    if (envelope.more > 0) continue;
    unfinished_bytes_ -= message.body.size();
    return std::move(unfinished_.extract(envelope.id).mapped());
  }
}

Duplex::Duplex(Streams streams, Pipe wake, Seconds timeout)
    : streams_(std::move(streams)), wake_(std::move(wake)), timeout_(timeout) {
  reader_.buffer() = std::move(streams_.start);
  for (const Descriptor* file : {&streams_.to, &wake_.reader, &wake_.writer}) never_block(*file);
}

Duplex::~Duplex() { close(); }

void Duplex::start(Events events) {
  events_ = std::move(events);
  thread_ = std::jthread([this](const std::stop_token& closing) {
    survive_broken_pipes();
    const Status end = pump(closing);
    {
      const std::scoped_lock lock(mutex_);
      ended_ = true;
    }
    drained_.notify_all();
    streams_.to = Descriptor();
    streams_.from = Descriptor();
    events_.ended(end.error());
  });
}

void Duplex::close() {
  thread_.request_stop();
  wake_.writer.write_all("x");
  if (thread_.joinable()) thread_.join();
}

void Duplex::enqueue(std::string_view frame) {
  if (unsent_.empty()) wake_.writer.write_all("x");
  unsent_ += frame;
}

bool Duplex::send(MessageKind kind, RequestId id, std::string_view head, std::string_view rest) {
  do {
    std::string_view& part = head.empty() ? rest : head;
    const std::string_view piece = part.substr(0, max_piece_bytes);
    part.remove_prefix(piece.size());
    const std::string frame = frame_piece(kind, id, piece, head.size() + rest.size());
    std::unique_lock lock(mutex_);
    drained_.wait(lock, [this] { return ended_ || unsent_.size() < max_piece_bytes; });
    if (ended_) return false;
    enqueue(frame);
  } while (!head.empty() || !rest.empty());
  return true;
}

void Duplex::post(MessageKind kind, RequestId id, std::string_view body) {
  const std::scoped_lock lock(mutex_);
  if (!ended_) enqueue(frame_piece(kind, id, body.substr(0, max_piece_bytes)));
}

void Duplex::extend_timeout(Seconds timeout) { timeout_ = std::max(timeout_.load(), timeout); }

/// Only ever returns a failure, which says why the link ended.
Status Duplex::pump(const std::stop_token& closing) {
  const Seconds period = std::min(Seconds(1), timeout_.load() / 5);
  Instant last_heard = Clock::now();
  for (Instant last_beat; !closing.stop_requested();) {
    if (elapsed_since(last_beat) >= period) {
      last_beat = Clock::now();
      events_.beat();
    }
    TRY(deliver());
    bool heard = false;
    TRY(transfer(heard));
    if (heard) last_heard = Clock::now();
    if (elapsed_since(last_heard) > timeout_.load()) {
      return fail(FailureKind::unavailable, "it was silent for {}",
                  wattlab::to_string(timeout_.load()));
    }
  }
  return fail(FailureKind::unavailable, "it was closed");
}

Status Duplex::deliver() {
  while (std::optional<Message> message = TRY(reader_.next())) {
    if (message->kind != MessageKind::alive) TRY(events_.message(std::move(*message)));
  }
  return {};
}

Status Duplex::transfer(bool& heard) {
  std::unique_lock lock(mutex_);
  const bool has_unsent = !unsent_.empty();
  lock.unlock();
  std::array<pollfd, 4> files{{{streams_.from.number(), POLLIN, 0},
                               {has_unsent ? streams_.to.number() : -1, POLLOUT, 0},
                               {streams_.errors.number(), POLLIN, 0},
                               {wake_.reader.number(), POLLIN, 0}}};
  constexpr int longest_wait_ms = 100;
  if (::poll(files.data(), files.size(), longest_wait_ms) <= 0) return {};
  if (std::string ignored; files[3].revents != 0) wake_.reader.read_some(ignored);
  if (files[2].revents != 0 && !read_ready(streams_.errors, errors_))
    streams_.errors = Descriptor();
  if (errors_.size() > max_wire_name_bytes) errors_.erase(0, errors_.size() - max_wire_name_bytes);
  heard = files[0].revents != 0;
  if (heard && !read_ready(streams_.from, reader_.buffer())) return closed();
  // What the other side sent before it went is read first.
  if (files[1].revents != 0 && !write_some() && !heard) return closed();
  return {};
}

bool Duplex::write_some() {
  const std::scoped_lock lock(mutex_);
  const ssize_t written = ::write(streams_.to.number(), unsent_.data(), unsent_.size());
  if (written < 0) return errno == EAGAIN || errno == EINTR;
  unsent_.erase(0, static_cast<std::size_t>(written));
  if (unsent_.size() < max_piece_bytes) drained_.notify_all();
  return true;
}

Failed Duplex::closed() const {
  const std::string complaint = last_lines(errors_, 1);
  return fail(FailureKind::unavailable, "the other end closed it{}",
              complaint.empty() ? "" : " (" + complaint + ")");
}

}  // namespace wattlab::lab
