#pragma once

#include <string>
#include <string_view>
#include <utility>

namespace wattlab {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return number_ >= 0; }
  int number() const { return number_; }

  /// False on an error, with errno set.
  bool write_all(std::string_view bytes) const;
  /// Appends what one read gives. False at the end or on an error.
  bool read_some(std::string& into) const;

 private:
  int number_ = -1;
};

/// The system's words for the current errno.
std::string last_system_error();

}  // namespace wattlab
