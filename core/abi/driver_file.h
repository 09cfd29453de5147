#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/base/files.h"

namespace wattlab::abi {

/// An open device node. A test puts its own behind this to play a driver.
class DriverFile {
 public:
  virtual ~DriverFile() = default;

  /// What a driver takes to mean this file.
  virtual int descriptor() const = 0;
  /// One ioctl. Gives 0 or errno.
  virtual int ioctl(std::uint32_t request, std::span<std::byte> argument) = 0;
  /// The start of the file, shared and read-only. The driver goes on writing to it.
  virtual Result<MappedFile> map(std::size_t length) = 0;
};

/// Fails as unavailable.
Result<std::unique_ptr<DriverFile>> open_driver_file(const fs::path& path);

}  // namespace wattlab::abi
