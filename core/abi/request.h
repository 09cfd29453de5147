#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "core/abi/driver_file.h"
#include "core/abi/record.h"

namespace wattlab::abi {

/// Seen from the caller, as in Linux's _IOC: to write is to hand the driver a value.
enum class Direction : std::uint32_t { none = 0, write = 1, read = 2, both = 3 };

/// Retries on EINTR. A failure is unavailable, and gives `name` and errno.
Status send(DriverFile& file, std::string_view name, std::uint32_t number,
            std::span<std::byte> argument);

/// An ioctl whose number follows from its argument's type.
template <Direction Way, std::uint8_t Base, std::uint8_t Number, typename Argument>
struct Request {
  static_assert(std::is_trivially_copyable_v<Argument> && sizeof(Argument) < (1U << 14));
  static constexpr std::uint32_t number = static_cast<std::uint32_t>(Way) << 30 |
                                          static_cast<std::uint32_t>(sizeof(Argument)) << 16 |
                                          std::uint32_t{Base} << 8 | Number;

  /// Gives the argument as the driver left it.
  Result<Argument> operator()(DriverFile& file, Argument argument = {}) const {
    TRY(send(file, name, number, std::as_writable_bytes(std::span(&argument, 1))));
    return argument;
  }

  /// `request(file, Record::field = value, …)`
  template <typename First, typename... Rest>
    requires(Way != Direction::read)
  Result<Argument> operator()(DriverFile& file, const Setting<First>& first,
                              const Setting<Rest>&... rest) const {
    return (*this)(file, Argument::with(first, rest...));
  }

  std::string_view name;
};

template <std::uint8_t Base, std::uint8_t Number>
struct PlainRequest {
  static constexpr std::uint32_t number = std::uint32_t{Base} << 8 | Number;

  Status operator()(DriverFile& file) const { return send(file, name, number, {}); }

  std::string_view name;
};

template <std::uint8_t Base, std::uint8_t Number, typename Argument>
using ReadRequest = Request<Direction::read, Base, Number, Argument>;
template <std::uint8_t Base, std::uint8_t Number, typename Argument>
using WriteRequest = Request<Direction::write, Base, Number, Argument>;
template <std::uint8_t Base, std::uint8_t Number, typename Argument>
using ReadWriteRequest = Request<Direction::both, Base, Number, Argument>;

}  // namespace wattlab::abi
