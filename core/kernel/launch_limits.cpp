#include "core/kernel/launch_limits.h"

namespace wattlab {
namespace {

constexpr std::uint64_t max_block_threads = 1024;
constexpr Dim3 max_block{1024, 1024, 64};
constexpr Dim3 max_cluster{max_cluster_blocks, max_cluster_blocks, max_cluster_blocks};
constexpr Dim3 max_grid{2147483647, 65535, 65535};

Status check_extent(std::string_view name, Dim3 size, Dim3 limit) {
  if (size.x == 0 || size.y == 0 || size.z == 0) {
    return fail("the {} {} is empty; each dimension must be at least 1", name, spelled(size));
  }
  if (size.x > limit.x || size.y > limit.y || size.z > limit.z) {
    return fail("the {} {} is too large; its dimensions may be at most {}", name, spelled(size),
                spelled(limit));
  }
  return {};
}

}  // namespace

std::string spelled(Dim3 size) { return fmt::format("[{}, {}, {}]", size.x, size.y, size.z); }

Status check_launch_limits(const LaunchShape& shape) {
  TRY(check_extent("grid", shape.grid, max_grid));
  TRY(check_extent("block", shape.block, max_block));
  if (shape.block.volume() > max_block_threads) {
    return fail("the block {} is too large: it has {} threads, and the limit is {}",
                spelled(shape.block), shape.block.volume(), max_block_threads);
  }
  if (!shape.cluster) return {};
  const Dim3 cluster = *shape.cluster;
  TRY(check_extent("cluster", cluster, max_cluster));
  if (cluster.volume() > max_cluster_blocks) {
    return fail("the cluster {} is too large: it has {} blocks, and the limit is {}",
                spelled(cluster), cluster.volume(), max_cluster_blocks);
  }
  if (shape.grid.x % cluster.x != 0 || shape.grid.y % cluster.y != 0 ||
      shape.grid.z % cluster.z != 0) {
    return fail("the grid {} does not divide into clusters of {}", spelled(shape.grid),
                spelled(cluster));
  }
  return {};
}

}  // namespace wattlab
