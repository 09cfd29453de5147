#pragma once

#include <array>

#include "core/backend/ane/objc.h"
#include "core/tensor/tensor.h"

namespace wattlab::ane {

/// An input or output, as the program declares it.
struct Port {
  std::string name;
  ElementType type = ElementType::f16;
  Shape shape;
};

/// Where the engine keeps a tensor's elements in its surface. Rows are padded, usually to 64 bytes.
struct Layout {
  struct Axis {
    std::size_t extent = 1;
    /// In bytes.
    std::size_t stride = 0;

    bool operator==(const Axis&) const = default;
  };

  /// It need not be the declared one.
  ElementType type = ElementType::f16;
  /// Batches, channels, depth and height.
  std::array<Axis, 4> axes;
  std::size_t width = 1;
  /// Of the surface that it needs.
  std::size_t bytes = 0;

  /// `dense` is the elements in row-major order, as `type`.
  void scatter(std::span<const std::byte> dense, std::span<std::byte> surface) const;
  void gather(std::span<const std::byte> surface, std::span<std::byte> dense) const;

  bool operator==(const Layout&) const = default;
};

struct LivePort {
  Port port;
  Layout layout;
};

/// Reads a loaded model's `LiveInputList` or `LiveOutputList`, whose order is that of a request's
/// surfaces. A declared port that the compiler found no use for is not in it.
Result<std::vector<LivePort>> read_live_ports(const Objc& objc, Id list,
                                              std::span<const Port> declared);

}  // namespace wattlab::ane
