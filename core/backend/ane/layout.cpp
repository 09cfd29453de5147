#include "core/backend/ane/layout.h"

#include <algorithm>
#include <cstring>

namespace wattlab::ane {
namespace {

struct AxisKeys {
  const char* extent;
  const char* stride;
};
constexpr auto axis_keys = std::to_array<AxisKeys>({{"Batches", "BatchStride"},
                                                    {"Channels", "PlaneStride"},
                                                    {"Depth", "DepthStride"},
                                                    {"Height", "RowStride"}});

constexpr auto type_names =
    std::to_array<std::pair<std::string_view, ElementType>>({{"Float16", ElementType::f16},
                                                             {"Float32", ElementType::f32},
                                                             {"Int8", ElementType::i8},
                                                             {"UInt8", ElementType::u8},
                                                             {"Int16", ElementType::i16},
                                                             {"UInt16", ElementType::u16},
                                                             {"Int32", ElementType::i32},
                                                             {"UInt32", ElementType::u32}});

/// Calls `copy` with each row's offset in the surface, its offset in the dense tensor, and its
/// size.
template <typename Copy>
void for_each_row(const Layout& layout, const Copy& copy) {
  const auto& [batches, channels, depth, height] = layout.axes;
  const std::size_t size = layout.width * size_of(layout.type);
  std::size_t dense = 0;
  for (std::size_t b = 0; b < batches.extent; ++b) {
    for (std::size_t c = 0; c < channels.extent; ++c) {
      for (std::size_t d = 0; d < depth.extent; ++d) {
        const std::size_t plane = b * batches.stride + c * channels.stride + d * depth.stride;
        for (std::size_t h = 0; h < height.extent; ++h, dense += size) {
          copy(plane + h * height.stride, dense, size);
        }
      }
    }
  }
}

/// Fails unless each row has a place of its own.
Result<std::size_t> surface_bytes(const Layout& layout) {
  auto inside_out = layout.axes;
  std::ranges::sort(inside_out, {}, &Layout::Axis::stride);
  std::size_t bytes = layout.width * size_of(layout.type);
  for (const auto& [extent, stride] : inside_out) {
    if (extent == 0 || stride > max_tensor_bytes / extent || (extent > 1 && stride < bytes)) {
      return fail("a stride of {} bytes", stride);
    }
    bytes = std::max(bytes, extent * stride);
  }
  return bytes;
}

/// The five extents, for an engine that leaves some out. Only a fifth axis is depth.
Shape declared_extents(Shape shape) {
  constexpr std::size_t axes = 5;
  if (shape.size() < axes) {
    shape.insert(shape.begin(), axes - 1 - shape.size(), 1);
    shape.insert(shape.begin() + 2, 1);
  }
  shape.resize(axes);
  return shape;
}

/// A failure says what is wrong with the layout.
Result<Layout> read_layout(const Objc& objc, Id entry, const Port& port) {
  const auto number = [&](const char* key) { return objc.integer_of(objc.member(entry, key)); };
  Layout layout{.type = port.type};
  if (const std::string type = objc.text_of(objc.member(entry, "Type")); !type.empty()) {
    const auto known =
        std::ranges::find(type_names, type, &decltype(type_names)::value_type::first);
    if (known == type_names.end()) return fail("the type {}", type);
    layout.type = known->second;
  }
  if (const auto interleave = number("Interleave"); interleave > 1U) {
    return fail("{} interleaved channels", *interleave);
  }
  Shape extents = declared_extents(port.shape);
  for (std::size_t i = 0; i < axis_keys.size(); ++i) {
    layout.axes[i] = {number(axis_keys[i].extent).value_or(extents[i]),
                      number(axis_keys[i].stride).value_or(0)};
    extents[i] = static_cast<std::int64_t>(layout.axes[i].extent);
  }
  layout.width = number("Width").value_or(extents.back());
  extents.back() = static_cast<std::int64_t>(layout.width);
  if (byte_size(layout.type, extents).value_or(0) != TRY(byte_size(layout.type, port.shape))) {
    return fail("the shape {}", format_shape(extents));
  }
  layout.bytes = TRY(surface_bytes(layout));
  return layout;
}

}  // namespace

void Layout::scatter(std::span<const std::byte> dense, std::span<std::byte> surface) const {
  for_each_row(*this, [&](std::size_t padded, std::size_t packed, std::size_t size) {
    std::memcpy(&surface[padded], &dense[packed], size);
  });
}

void Layout::gather(std::span<const std::byte> surface, std::span<std::byte> dense) const {
  for_each_row(*this, [&](std::size_t padded, std::size_t packed, std::size_t size) {
    std::memcpy(&dense[packed], &surface[padded], size);
  });
}

Result<std::vector<LivePort>> read_live_ports(const Objc& objc, Id list,
                                              std::span<const Port> declared) {
  std::vector<LivePort> ports;
  for (Id entry : objc.items_of(list)) {
    const std::string symbol = objc.text_of(objc.member(entry, "Name"));
    // An output may be called "y@output".
    auto port = std::ranges::find(declared, symbol, &Port::name);
    if (port == declared.end()) {
      port = std::ranges::find(declared, symbol.substr(0, symbol.rfind('@')), &Port::name);
    }
    if (port == declared.end()) {
      return fail(FailureKind::fault,
                  "the Neural Engine wants a surface for '{}', which the program does not have",
                  symbol);
    }
    const Result<Layout> layout = read_layout(objc, entry, *port);
    if (!layout) {
      return fail(FailureKind::fault,
                  "the Neural Engine lays out '{}' ({}) with {}, which Wattlab cannot follow",
                  port->name, format_type(port->type, port->shape), layout.error().message());
    }
    ports.push_back({*port, *layout});
  }
  return ports;
}

}  // namespace wattlab::ane
