#pragma once

#include <functional>

#include "core/backend/ane/layout.h"

namespace wattlab::ane {

using SurfaceRef = struct IoSurface*;

/// The IOSurface framework, loaded at run time.
struct SurfaceLibrary {
  static Result<SurfaceLibrary> load();

  Library library;
  SurfaceRef (*create)(Id properties) = nullptr;
  int (*lock)(SurfaceRef, std::uint32_t options, std::uint32_t* seed) = nullptr;
  int (*unlock)(SurfaceRef, std::uint32_t options, std::uint32_t* seed) = nullptr;
  void* (*base_address)(SurfaceRef) = nullptr;
  void (*release)(SurfaceRef) = nullptr;
};

/// Memory shared with the engine. The library outlives it.
class Surface {
 public:
  enum class Use { data, weights };
  enum class Access : std::uint32_t { write = 0, read = 1 };

  /// The size is rounded up to 128 bytes.
  static Result<Surface> create(const Objc& objc, const SurfaceLibrary& library, std::size_t size,
                                Use use);

  SurfaceRef reference() const { return surface_.get(); }

  /// Lends the contents in place, under the surface's lock.
  Status with_lock(Access access, const std::function<void(std::span<std::byte>)>& use) const;
  /// The layout fits in the surface, and has as many elements as the tensor.
  Status write(const Layout& layout, const Tensor& tensor) const;
  Result<Tensor> read(const LivePort& live) const;

 private:
  Surface(const SurfaceLibrary& library, SurfaceRef surface, std::size_t size)
      : library_(&library), surface_(surface, library.release), size_(size) {}

  const SurfaceLibrary* library_;
  std::unique_ptr<IoSurface, void (*)(SurfaceRef)> surface_;
  std::size_t size_;
};

}  // namespace wattlab::ane
