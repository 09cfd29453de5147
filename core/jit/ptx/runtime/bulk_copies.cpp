// cp.async.bulk and its reductions, with and without tensor maps, and st.async and red.async.

#include <algorithm>
#include <optional>

#include "core/base/text.h"
#include "core/jit/ptx/runtime/async_access.h"
#include "core/jit/ptx/runtime/cluster.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/sanitizer.h"
#include "core/jit/ptx/runtime/tensor_map.h"

namespace wattlab::jit::simt {
namespace {

constexpr std::uint32_t chunk_bytes = AsyncAccess::chunk_bytes;
constexpr std::uint32_t map_alignment = 64;
constexpr std::uint32_t tile_alignment = 128;
/// 256 elements of 8 bytes.
constexpr std::size_t max_row_bytes = 2048;

/// The places of a tensor map's chunks in the host's memory.
using MapChunks = std::array<std::byte*, sizeof(EncodedMap) / chunk_bytes>;

/// For an ordinary access to a whole map, whose site moves one chunk.
std::optional<MapChunks> locate_map(Warp& warp, Access access, int lane) {
  access.lanes = bit(lane);
  access.bytes = chunk_bytes;
  MapChunks chunks;
  const auto refuse = [&](std::string_view why) {
    warp.block->fault(warp, lane, access.site.instruction->position,
                      fmt::format("{}, but {}", describe(warp, access, lane), why));
    return std::nullopt;
  };
  if (access.addresses[lane] % map_alignment != 0) {
    return refuse(fmt::format("a tensor map lies at a multiple of {}", map_alignment));
  }
  for (std::byte*& chunk : chunks) {
    if (!locate(warp, access)) return std::nullopt;
    if (access.local != 0) {
      return refuse("a tensor map cannot lie there; mark the parameter __grid_constant__");
    }
    chunk = access.host[lane];
    access.addresses[lane] += chunk_bytes;
  }
  return chunks;
}

EncodedMap load_map(const MapChunks& chunks) {
  TensorMapBytes bytes;
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    std::copy_n(chunks[i], chunk_bytes, &bytes[i * chunk_bytes]);
  }
  return std::bit_cast<EncodedMap>(bytes);
}

void store_map(const EncodedMap& map, const MapChunks& chunks) {
  const auto bytes = std::bit_cast<TensorMapBytes>(map);
  for (std::size_t i = 0; i < chunks.size(); ++i) {
    std::copy_n(&bytes[i * chunk_bytes], chunk_bytes, chunks[i]);
  }
}

/// One lane's copy.
class Copy {
 public:
  Copy(Warp& warp, const Site& site, int lane)
      : warp_(warp),
        site_(site),
        lane_(lane),
        access_(warp, site, lane),
        to_global_(site.mnemonic().space() == ptx::Space::global),
        type_(site.mnemonic().type()) {
    if (site.variant >= 0) reduction_ = static_cast<Atomic>(site.variant);
  }

  bool move_bytes() {
    const std::uint32_t bytes = word(BulkRow::size);
    if (bytes % chunk_bytes != 0) {
      return refuse("copies {}, which must be a multiple of {}", counted(bytes, "byte"),
                    chunk_bytes);
    }
    const bool from_global = site_.mnemonic().spaces[1] == ptx::Space::global;
    return to_each_target(bytes, [&](std::uint32_t target) {
      if (bytes == 0) return true;
      const std::byte* from = from_global
                                  ? access_.global(Intent::read, address(BulkRow::source), bytes)
                                  : access_.shared(Intent::read, word(BulkRow::source), bytes);
      return from != nullptr &&
             put(to_global_ ? access_.global(intent(), address(BulkRow::target), bytes, from)
                            : access_.shared(intent(), target, bytes),
                 from, bytes);
    });
  }

  /// The values are in the rows, from that of the coordinates on.
  bool move_registers() {
    const auto size = static_cast<std::uint32_t>(ptx::size_of(type_));
    const std::uint32_t bytes = size * site_.mnemonic().lanes;
    std::array<std::byte, 32> values;
    for (int i = 0; i < site_.mnemonic().lanes; ++i) {
      std::copy_n(&row(BulkRow::coordinates, i).bytes[lane_ * size], size, &values[i * size]);
    }
    return to_each_target(bytes, [&](std::uint32_t target) {
      return put(access_.shared(intent(), target, bytes, bytes), values.data(), bytes);
    });
  }

  bool move_tile(const Site& map_site) {
    if (!read_map(map_site)) return false;
    for (int axis = 0; axis < layout_.rank; ++axis) {
      corner_[axis] = row(BulkRow::coordinates, axis).get<std::int32_t>(lane_);
      if (is_spatial(axis)) {
        if (!starts_among_pixels(axis)) return false;
        if (!to_global_) offsets_[axis] = row(BulkRow::offsets, axis - 1).get<std::uint32_t>(lane_);
      }
      if (to_global_ && corner_[axis] < 0) {
        return refuse("stores a box at the coordinate {}; only a load may start before its tensor",
                      corner_[axis]);
      }
    }
    if (corner_[0] * layout_.element_bytes % chunk_bytes != 0) {
      return refuse("starts a box at element {} of a row, which must be a multiple of {} bytes in",
                    corner_[0], chunk_bytes);
    }
    const std::uint32_t tile = word(to_global_ ? BulkRow::source : BulkRow::target);
    if (tile % tile_alignment != 0) {
      return refuse("has its tile at the shared address {:#x}, which must be a multiple of {}",
                    tile & (remote_window - 1), tile_alignment);
    }
    const std::uint64_t rows = count_rows();
    // A box that is too large meets the end of shared memory long before its count matters.
    return to_each_target(static_cast<std::uint32_t>(rows * row_bytes()),
                          [&](std::uint32_t target) {
                            Coordinates next = corner_;
                            for (std::uint64_t index = 0; index < rows; ++index) {
                              if (!move_row(to_global_ ? tile : target, index, next)) return false;
                              advance(next);
                            }
                            return true;
                          });
  }

 private:
  using Coordinates = MapLayout::PerDimension<std::int64_t>;

  const Row& row(BulkRow first, int more = 0) const {
    return warp_.rows[static_cast<int>(first) + more];
  }
  std::uint64_t address(BulkRow which) const { return row(which).get<std::uint64_t>(lane_); }
  std::uint32_t word(BulkRow which) const { return static_cast<std::uint32_t>(address(which)); }
  Intent intent() const { return reduction_ ? Intent::update : Intent::write; }
  std::uint32_t row_bytes() const { return layout_.box[0] * layout_.element_bytes; }

  /// Whether an im2col copy moves along that axis within an image.
  bool is_spatial(int axis) const { return layout_.im2col && axis > 0 && axis < layout_.rank - 1; }
  /// The coordinates that the rows of the copy go through along an axis.
  std::pair<std::int64_t, std::int64_t> range_along(int axis) const {
    if (!layout_.im2col) return {corner_[axis], corner_[axis] + layout_.box[axis]};
    if (!is_spatial(axis)) return {corner_[axis], INT64_MAX};
    return {layout_.im2col->lower[axis - 1],
            static_cast<std::int64_t>(layout_.sizes[axis]) + layout_.im2col->upper[axis - 1]};
  }

  bool starts_among_pixels(int axis) const {
    const auto [first, end] = range_along(axis);
    return (corner_[axis] >= first && corner_[axis] < end) ||
           refuse(
               "starts an im2col copy at the coordinate {}, but the map's corners allow {} to {}",
               corner_[axis], first, end - 1);
  }

  std::uint64_t count_rows() const {
    if (layout_.im2col) return layout_.box[1];
    std::uint64_t rows = 1;
    for (int axis = 1; axis < layout_.rank; ++axis) {
      rows *= (layout_.box[axis] - 1) / layout_.element_strides[axis] + 1;
    }
    return rows;
  }

  void advance(Coordinates& place) const {
    for (int axis = 1; axis < layout_.rank; ++axis) {
      const auto [first, end] = range_along(axis);
      place[axis] += layout_.element_strides[axis];
      if (place[axis] < end) return;
      place[axis] = first;
    }
  }

  template <typename... Args>
  bool refuse(fmt::format_string<Args...> format, Args&&... args) const {
    access_.fault(fmt::format(format, std::forward<Args>(args)...));
    return false;
  }

  bool put(std::byte* to, const std::byte* from, std::uint32_t bytes) const {
    if (to == nullptr) return false;
    if (reduction_) {
      reduce_into(to, {from, bytes}, *reduction_, type_, to_global_);
    } else {
      std::memmove(to, from, bytes);
    }
    return true;
  }

  /// Calls `move` with the shared address in each block that the data go to, and ends the copy.
  template <typename Move>
  bool to_each_target(std::uint32_t bytes, const Move& move) {
    if (to_global_) {
      if (!move(0)) return false;
      access_.join_group(Queue::bulk_copies);
      return true;
    }
    const std::uint32_t target = word(BulkRow::target);
    const std::uint32_t barrier = word(BulkRow::barrier);
    if (!site_.mnemonic().has("multicast::cluster")) {
      return move(target) && access_.complete_on(barrier, bytes);
    }
    const std::uint32_t blocks = word(BulkRow::blocks);
    if (const std::size_t size = warp_.block->cluster().size(); blocks >> size != 0) {
      return refuse("multicasts to the blocks {:#06x}, but its cluster has {}", blocks,
                    counted(size, "block"));
    }
    for (const int rank : each(blocks)) {
      if (!move(mapped(warp_, target, rank)) ||
          !access_.complete_on(mapped(warp_, barrier, rank), bytes)) {
        return false;
      }
    }
    return true;
  }

  bool read_map(const Site& map_site) {
    Access access(warp_, map_site, Intent::read, bit(lane_), 0);
    access.addresses[lane_] = address(to_global_ ? BulkRow::target : BulkRow::source);
    const std::optional<MapChunks> chunks = locate_map(warp_, access, lane_);
    if (!chunks) return false;
    access.bytes = sizeof(EncodedMap);
    Sanitizer* sanitizer = warp_.block->sanitizer();
    if (sanitizer != nullptr && !sanitizer->check_map_fence(warp_, access)) return false;
    map_ = load_map(*chunks);
    Result<MapLayout> layout = map_.layout();
    if (!layout) return refuse("cannot use this tensor map: {}", layout.error().message());
    if (std::cmp_not_equal(layout->rank, site_.count)) {
      return refuse("gives {} for a tensor map of {}", counted(site_.count, "coordinate"),
                    counted(layout->rank, "dimension"));
    }
    const bool wants_im2col = site_.mnemonic().has(to_global_ ? "im2col_no_offs" : "im2col");
    if (wants_im2col != layout->im2col.has_value()) {
      return refuse("makes {} copy with {} tensor map", wants_im2col ? "an im2col" : "a tiled",
                    wants_im2col ? "a tiled" : "an im2col");
    }
    layout_ = *layout;
    type_ = map_.type();
    return true;
  }

  /// Where a row of the box meets the tensor.
  struct Overlap {
    std::uint64_t address = 0;
    /// In bytes from the start of the row.
    std::uint32_t first = 0;
    std::uint32_t bytes = 0;
  };

  Overlap overlap_of(const Coordinates& place) const {
    std::uint64_t start = map_.global_address;
    for (int axis = 1; axis < layout_.rank; ++axis) {
      const std::uint64_t at = place[axis] + offsets_[axis];
      if (at >= layout_.sizes[axis]) return {};
      start += at * layout_.strides[axis - 1];
    }
    const std::int64_t first = std::max<std::int64_t>(corner_[0], 0);
    const std::int64_t end = std::min<std::int64_t>(corner_[0] + layout_.box[0], layout_.sizes[0]);
    if (first >= end) return {};
    const std::uint32_t size = layout_.element_bytes;
    return {start + first * size, static_cast<std::uint32_t>(first - corner_[0]) * size,
            static_cast<std::uint32_t>(end - first) * size};
  }

  bool move_row(std::uint32_t tile, std::uint64_t index, const Coordinates& place) {
    const auto [start, first, bytes] = overlap_of(place);
    std::array<std::byte, max_row_bytes> staged;
    if (to_global_) {
      const std::byte* values = &staged[first];
      return exchange_with_tile(tile, index, staged.data()) &&
             (bytes == 0 || put(access_.global(intent(), start, bytes, values), values, bytes));
    }
    std::byte* tensor = bytes == 0 ? nullptr : access_.global(Intent::read, start, bytes);
    if (bytes != 0 && tensor == nullptr) return false;
    // The rows of a tile are too far apart for the processor to see that they follow each other.
    const std::uintptr_t ahead = reinterpret_cast<std::uintptr_t>(tensor) + 8 * layout_.strides[0];
    for (std::uint32_t at = 0; at < bytes; at += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(ahead + at));
    }
    if (bytes == row_bytes()) return exchange_with_tile(tile, index, tensor);
    fill(staged.data(), row_bytes());
    std::copy_n(tensor, bytes, &staged[first]);
    return exchange_with_tile(tile, index, staged.data());
  }

  /// Copies a row from `line` to shared memory, or for a store the other way.
  bool exchange_with_tile(std::uint32_t tile, std::uint64_t index, std::byte* line) {
    // A swizzled row takes the whole span, even if it is shorter.
    const std::uint32_t span = std::max<std::uint32_t>(layout_.swizzle, chunk_bytes);
    const std::uint32_t start = tile + index * std::max(row_bytes(), span);
    for (std::uint32_t at = 0; at < row_bytes(); at += chunk_bytes) {
      std::byte* shared = access_.shared_chunk(to_global_ ? Intent::read : Intent::write,
                                               swizzled(start + at, span));
      if (shared == nullptr) return false;
      std::memcpy(to_global_ ? line + at : shared, to_global_ ? shared : line + at, chunk_bytes);
    }
    return true;
  }

  void fill(std::byte* to, std::uint32_t bytes) const {
    const std::uint16_t half = map_.fill_mode == 0 ? 0 : out_of_bounds_nan;
    for (std::uint32_t at = 0; at < bytes; at += sizeof half)
      std::memcpy(to + at, &half, sizeof half);
  }

  Warp& warp_;
  const Site& site_;
  int lane_;
  AsyncAccess access_;
  bool to_global_;
  ptx::Type type_;
  std::optional<Atomic> reduction_;
  EncodedMap map_;
  MapLayout layout_;
  Coordinates corner_{};
  /// What an im2col load adds to the coordinates of each pixel.
  Coordinates offsets_{};
};

const Site& site_at(const Warp& warp, std::uint64_t index) {
  return warp.block->launch().program.sites[index];
}

}  // namespace

void copy_bytes(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  for (const int lane : each(lanes)) {
    if (!Copy(warp, site, lane).move_bytes()) return;
  }
}

void copy_registers(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  for (const int lane : each(lanes)) {
    if (!Copy(warp, site, lane).move_registers()) return;
  }
}

void copy_tile(Warp& warp, const Site& site, Mask lanes, std::uint64_t map_site) {
  for (const int lane : each(lanes)) {
    if (!Copy(warp, site, lane).move_tile(site_at(warp, map_site))) return;
  }
}

void replace_in_map(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  for (const int lane : each(lanes)) {
    const auto chunks = locate_map(warp, Access(warp, site, Intent::write, lanes, base), lane);
    if (!chunks) return;
    EncodedMap map = load_map(*chunks);
    map.replace(static_cast<MapField>(site.variant), warp.rows[1].get<std::uint32_t>(lane),
                warp.rows[0].get<std::uint64_t>(lane));
    store_map(map, *chunks);
  }
}

void publish_map(Warp& warp, const Site& site, Mask lanes, std::uint64_t base) {
  if (lanes == 0) return;
  const int lane = first_lane(lanes);
  const Site& source = site_at(warp, site.variant);
  Access from(warp, source, Intent::read, lanes, 0);
  from.addresses[lane] = start_of(Window::shared) + warp.rows[0].get<std::uint32_t>(lane);
  const auto read = locate_map(warp, from, lane);
  if (!read) return;
  const auto written = locate_map(warp, Access(warp, site, Intent::write, lanes, base), lane);
  if (written) store_map(load_map(*read), *written);
}

}  // namespace wattlab::jit::simt
