#include "core/backend/ane/surface.h"

#include <algorithm>

#include "core/base/units.h"

namespace wattlab::ane {

Result<SurfaceLibrary> SurfaceLibrary::load() {
  SurfaceLibrary surfaces{TRY(Library::open(
      library_variable, {"/System/Library/Frameworks/IOSurface.framework/IOSurface"}))};
  TRY(surfaces.library.bind(surfaces.create, "IOSurfaceCreate"));
  TRY(surfaces.library.bind(surfaces.lock, "IOSurfaceLock"));
  TRY(surfaces.library.bind(surfaces.unlock, "IOSurfaceUnlock"));
  TRY(surfaces.library.bind(surfaces.base_address, "IOSurfaceGetBaseAddress"));
  TRY(surfaces.library.bind(surfaces.release, "CFRelease"));
  return surfaces;
}

Result<Surface> Surface::create(const Objc& objc, const SurfaceLibrary& library, std::size_t size,
                                Use use) {
  constexpr std::size_t alignment = 128;
  size = std::max(alignment, (size + alignment - 1) / alignment * alignment);
  const Objc::Pool pool(objc);
  std::vector<std::pair<const char*, Id>> named{
      {"kIOSurfaceWidth", objc.number(size)},        {"kIOSurfaceHeight", objc.number(1)},
      {"kIOSurfaceBytesPerElement", objc.number(1)}, {"kIOSurfaceBytesPerRow", objc.number(size)},
      {"kIOSurfaceAllocSize", objc.number(size)},    {"kIOSurfacePixelFormat", objc.number(0)}};
  if (use == Use::weights) named.emplace_back("kIOSurfaceIsGlobal", objc.boolean(true));
  std::vector<std::pair<Id, Id>> properties;
  for (const auto& [symbol, value] : named) {
    const Id* key = nullptr;
    TRY(library.library.bind(key, symbol));
    properties.emplace_back(*key, value);
  }
  SurfaceRef surface = library.create(objc.dictionary(properties));
  if (surface == nullptr) {
    return fail(FailureKind::fault, "macOS gave no surface of {}", format_bytes(size));
  }
  return Surface(library, surface, size);
}

Status Surface::with_lock(Access access,
                          const std::function<void(std::span<std::byte>)>& use) const {
  const auto options = static_cast<std::uint32_t>(access);
  if (const int status = library_->lock(reference(), options, nullptr); status != 0) {
    return fail(FailureKind::fault, "cannot lock a surface: status {:#x}",
                static_cast<unsigned>(status));
  }
  use({static_cast<std::byte*>(library_->base_address(reference())), size_});
  library_->unlock(reference(), options, nullptr);
  return {};
}

Status Surface::write(const Layout& layout, const Tensor& tensor) const {
  const Tensor held = tensor.type() == layout.type ? tensor : TRY(tensor.converted_to(layout.type));
  return with_lock(Access::write,
                   [&](std::span<std::byte> all) { layout.scatter(held.bytes(), all); });
}

Result<Tensor> Surface::read(const LivePort& live) const {
  Tensor held = TRY(Tensor::zeros(live.layout.type, live.port.shape));
  TRY(with_lock(Access::read,
                [&](std::span<std::byte> all) { live.layout.gather(all, held.mutable_bytes()); }));
  if (held.type() == live.port.type) return held;
  return held.converted_to(live.port.type);
}

}  // namespace wattlab::ane
