#pragma once

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <map>

#include "core/telemetry/nvidia/gpus.h"

namespace wattlab::testing {

/// NVIDIA's kernel driver with one GPU, written from raw offsets and not from the records under
/// test. It refuses what comes out of order or under the wrong parent.
class ReplayedDriver {
 public:
  std::string version = "580.178.04";
  /// Allocating this class fails with a status.
  std::uint32_t refused_class = 0;
  std::vector<std::string> opened;

  std::span<std::byte> page() { return std::as_writable_bytes(std::span(page_)); }

  telemetry::nvidia::OpenDriverFile opener() {
    return [this](const fs::path& path) -> Result<std::unique_ptr<abi::DriverFile>> {
      opened.push_back(path.filename());
      return std::make_unique<File>(*this, 100 + static_cast<int>(opened.size()));
    };
  }

 private:
  struct File : abi::DriverFile {
    File(ReplayedDriver& owner, int number) : driver(owner), id(number) {}
    int descriptor() const override { return id; }
    int ioctl(std::uint32_t request, std::span<std::byte> argument) override {
      return driver.serve(request, argument.data());
    }
    Result<MappedFile> map(std::size_t length) override {
      if (driver.mapped_onto_ != id) return fail("nothing is mapped onto this file");
      return MappedFile{driver.page().first(length)};
    }
    ReplayedDriver& driver;
    int id;
  };

  template <typename T = std::uint32_t>
  static T get(const std::byte* bytes, std::size_t offset) {
    T value;
    std::memcpy(static_cast<void*>(&value), bytes + offset, sizeof(T));
    return value;
  }
  static void put(std::byte* bytes, std::size_t offset, std::uint32_t value) {
    std::memcpy(bytes + offset, &value, sizeof value);
  }
  static void put(std::byte* bytes, std::size_t offset, std::string_view text) {
    std::ranges::copy(std::as_bytes(std::span(text)), bytes + offset);
  }

  int serve(std::uint32_t request, std::byte* argument) {
    switch (request) {
      case 0xC04846D2:
        put(argument, 8, version);
        return get(argument, 0) == '2' ? 0 : EINVAL;
      case 0xC90046C8:
        put(argument, 72, 1);
        put(argument, 72 + 8, 0x3B);
        put(argument, 72 + 16, 0x3B00);
        put(argument, 72 + 56, 5);
        return 0;
      case 0xC00446C9:
        registered_ = get(argument, 0) == 101;
        return 0;
      case 0xC020462B:
        put(argument, 28, allocate(argument));
        return 0;
      case 0xC020462A:
        put(argument, 28, control(argument));
        return 0;
      case 0xC038464E:
        if (classes_[get(argument, 4)] == 0x2080 && classes_[get(argument, 8)] == 0xDE &&
            get(argument, 44) == 1) {
          mapped_onto_ = get<int>(argument, 48);
        }
        return 0;
      default:
        return ENOTTY;
    }
  }

  std::uint32_t allocate(std::byte* argument) {
    const std::map<std::uint32_t, std::uint32_t> parents{
        {0x41, 0}, {0x80, 0x41}, {0x2080, 0x80}, {0xDE, 0x2080}};
    const std::uint32_t kind = get(argument, 12);
    const auto* parameters = get<std::byte*>(argument, 16);
    if (kind == refused_class) return 0x1B;
    if (classes_[get(argument, 4)] != parents.at(kind)) return 0x36;
    if (kind == 0x80 && (!registered_ || get(parameters, 0) != 7)) return 0x1F;
    if (kind == 0xDE && (get(parameters, 0) & 0x1B) != 0x1B) return 0x1F;
    put(argument, 8, 0xC000 + kind);
    classes_[0xC000 + kind] = kind;
    return 0;
  }

  std::uint32_t control(std::byte* argument) {
    auto* parameters = get<std::byte*>(argument, 16);
    const std::array call{classes_[get(argument, 4)], get(argument, 8), get(argument, 24)};
    if (call == std::array{0x41U, 0x205U, 32U} && get(parameters, 0) == 0x3B00) {
      put(parameters, 8, 7);
    } else if (call == std::array{0x41U, 0x275U, 268U}) {
      put(parameters, 8, "GPU-replayed");
    } else if (call == std::array{0x2080U, 0x20800110U, 132U}) {
      put(parameters, 4, "Replayed GPU");
    } else {
      return 0x1F;
    }
    return 0;
  }

  std::array<std::uint64_t, 512> page_{};
  std::map<std::uint32_t, std::uint32_t> classes_;
  bool registered_ = false;
  int mapped_onto_ = -1;
};

}  // namespace wattlab::testing
