#include "core/base/descriptor.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>

namespace wattlab {

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

bool Descriptor::write_all(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(number_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

bool Descriptor::read_some(std::string& into) const {
  std::array<char, 1 << 16> chunk;
  ssize_t got = 0;
  do {
    errno = 0;
    got = ::read(number_, chunk.data(), chunk.size());
  } while (got < 0 && errno == EINTR);
  if (got > 0) into.append(chunk.data(), static_cast<std::size_t>(got));
  return got > 0;
}

std::string last_system_error() { return std::generic_category().message(errno); }

}  // namespace wattlab
