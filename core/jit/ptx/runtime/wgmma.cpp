// wgmma is done at once, and each warp of the warpgroup computes its own sixteen rows.

#include "core/jit/ptx/runtime/async_access.h"
#include "core/jit/ptx/runtime/block.h"
#include "core/jit/ptx/runtime/fragment.h"
#include "core/jit/ptx/runtime/helpers.h"
#include "core/jit/ptx/runtime/tensor_map.h"

namespace wattlab::jit::simt {
namespace {

constexpr int warp_rows = 16;
constexpr std::uint32_t chunk_bytes = 16;

/// A factor in shared memory, as its descriptor lays it out. The unit is a core matrix: eight
/// chunks of 16 bytes, each of which runs along K, or along M or N in a transposed factor.
class SharedFactor {
 public:
  SharedFactor(std::uint64_t descriptor, ptx::Type type, int depth, bool is_transposed)
      : start_(bytes_at(descriptor, 0)),
        leading_(bytes_at(descriptor, 16)),
        stride_(bytes_at(descriptor, 32)),
        span_(descriptor >> 62 == 0 ? chunk_bytes : 256 >> (descriptor >> 62)),
        pattern_start_((descriptor >> 49 & 7) << 7),
        bits_(type == ptx::Type::b1 ? 32 : ptx::bit_width(type)),
        steps_(steps_of(depth, type)),
        is_transposed_(is_transposed) {}

  /// The eight rows of A or columns of B from `8 * index` on. False after a fault.
  bool read(AsyncAccess& access, std::uint32_t index, Strip& strip) const {
    if (is_transposed_) return read_across(access, index, strip);
    if (bits_ == 8) return read_along<std::uint8_t>(access, index, strip);
    if (bits_ == 16) return read_along<std::uint16_t>(access, index, strip);
    return read_along<std::uint32_t>(access, index, strip);
  }

 private:
  static std::uint32_t bytes_at(std::uint64_t descriptor, int bit) {
    return (descriptor >> bit & 0x3fff) * chunk_bytes;
  }
  bool is_swizzled() const { return span_ != chunk_bytes; }

  template <typename T, std::size_t count>
  bool read_chunk(AsyncAccess& access, std::uint32_t offset, std::array<T, count>& chunk) const {
    const std::uint32_t place = swizzled(start_ + offset - pattern_start_, span_) + pattern_start_;
    const std::byte* host = access.shared_chunk(Intent::read, place);
    if (host != nullptr) std::memcpy(&chunk, host, chunk_bytes);
    return host != nullptr;
  }

  template <typename T>
  bool read_along(AsyncAccess& access, std::uint32_t index, Strip& strip) const {
    constexpr int count = chunk_bytes / sizeof(T);
    for (int across = 0; across < steps_ / count; ++across) {
      const std::uint32_t along = across * chunk_bytes;
      const std::uint32_t core = index * stride_ + along % span_ + along / span_ * leading_;
      std::array<std::array<T, count>, line_size> chunks;
      for (int i = 0; i < line_size; ++i) {
        if (!read_chunk(access, core + i * span_, chunks[i])) return false;
      }
      for (int k = 0; k < count; ++k) {
        for (int i = 0; i < line_size; ++i) strip[across * count + k][i] = chunks[i][k];
      }
    }
    return true;
  }

  bool read_across(AsyncAccess& access, std::uint32_t index, Strip& strip) const {
    const std::uint32_t in_span = span_ / chunk_bytes;
    const std::uint32_t first =
        index % in_span * chunk_bytes + index / in_span * (is_swizzled() ? leading_ : stride_);
    for (int k = 0; k < steps_; ++k) {
      const std::uint32_t down = k % 8 * span_ + k / 8 * (is_swizzled() ? stride_ : leading_);
      std::array<std::uint16_t, line_size> chunk;
      if (!read_chunk(access, first + down, chunk)) return false;
      std::ranges::copy(chunk, strip[k].begin());
    }
    return true;
  }

  std::uint32_t start_;
  std::uint32_t leading_;
  std::uint32_t stride_;
  std::uint32_t span_;
  std::uint32_t pattern_start_;
  int bits_;
  int steps_;
  bool is_transposed_;
};

}  // namespace

void multiply_in_warpgroup(Warp& warp, const Site& site, Mask lanes, std::uint64_t /*scalar*/) {
  const Launch& launch = warp.block->launch();
  if (lanes != all_lanes || (warp.index / warpgroup_size + 1) * warpgroup_size * warp_size >
                                launch.shape.block.volume()) {
    return warp.block->fault(warp, first_lane(lanes), site.instruction->position,
                             "runs wgmma without the rest of a warpgroup; it takes all 128 threads "
                             "from a multiple of 128 on");
  }
  const Product& product = launch.program.products[site.variant];
  const Row* rows = warp.rows;
  AsyncAccess access(warp, site, 0);

  std::array<Strip, warp_rows / line_size> a;
  const SharedFactor shared_a(rows[0].get<std::uint64_t>(0), product.a, product.depth(),
                              product.transposes_a);
  for (int i = 0; i < std::ssize(a); ++i) {
    if (product.a_in_registers) {
      Fragment(warp_rows, product.depth(), product.a).unpack(rows, i, a[i]);
    } else if (!shared_a.read(access, warp.index % warpgroup_size * a.size() + i, a[i])) {
      return;
    }
  }
  const TensorCore core(product, a, rows[metadata_row].words());

  const SharedFactor b(rows[wgmma_b_row].get<std::uint64_t>(0), product.b, product.shape.k,
                       product.transposes_b);
  const bool accumulates = rows[wgmma_scale_row].get<std::uint32_t>(0) != 0;
  const Fragment d(warp_rows, product.shape.n, product.d, true);
  for (int index = 0; index < product.shape.n / line_size; ++index) {
    Strip columns;
    if (!b.read(access, index, columns)) return;
    std::array<Line, warp_rows> sums{};
    if (accumulates) d.unpack_sums(rows + accumulator_row, index, sums);
    core.multiply(columns, sums);
    d.pack_sums(sums, index, warp.rows + accumulator_row);
  }
  access.join_group(Queue::products);
}

}  // namespace wattlab::jit::simt
