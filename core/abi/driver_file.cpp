#include "core/abi/driver_file.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <cerrno>

#include "core/base/descriptor.h"

namespace wattlab::abi {
namespace {

class SystemFile : public DriverFile {
 public:
  explicit SystemFile(Descriptor file) : file_(std::move(file)) {}

  int descriptor() const override { return file_.number(); }

  int ioctl(std::uint32_t request, std::span<std::byte> argument) override {
    return ::ioctl(file_.number(), request, argument.data()) < 0 ? errno : 0;
  }

  Result<MappedFile> map(std::size_t length) override {
    void* start = ::mmap(nullptr, length, PROT_READ, MAP_SHARED, file_.number(), 0);
    if (start == MAP_FAILED) return fail(FailureKind::unavailable, "mmap: {}", last_system_error());
    return MappedFile{{static_cast<const std::byte*>(start), length},
                      std::shared_ptr<void>(start, [length](void* at) { ::munmap(at, length); })};
  }

 private:
  Descriptor file_;
};

}  // namespace

Result<std::unique_ptr<DriverFile>> open_driver_file(const fs::path& path) {
  Descriptor file(::open(path.c_str(), O_RDWR | O_CLOEXEC));
  if (!file) {
    const std::string cause = last_system_error();
    return fail(FailureKind::unavailable, "{} cannot be opened: {}", path.string(), cause);
  }
  return std::make_unique<SystemFile>(std::move(file));
}

}  // namespace wattlab::abi
