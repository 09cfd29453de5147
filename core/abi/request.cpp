#include "core/abi/request.h"

#include <cerrno>
#include <system_error>

namespace wattlab::abi {

Status send(DriverFile& file, std::string_view name, std::uint32_t number,
            std::span<std::byte> argument) {
  int error = 0;
  do {
    error = file.ioctl(number, argument);
  } while (error == EINTR);
  if (error == 0) return {};
  return fail(FailureKind::unavailable, "the request \"{}\" failed: {} (errno {})", name,
              std::generic_category().message(error), error);
}

}  // namespace wattlab::abi
