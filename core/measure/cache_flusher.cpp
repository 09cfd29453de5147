#include "core/measure/cache_flusher.h"

#include <unistd.h>

#include <algorithm>

#include "core/backend/devices.h"
#include "core/base/host.h"
#include "core/ptx/check.h"

namespace wattlab::lab {
namespace {

constexpr std::size_t bytes_per_thread = 32;
constexpr std::uint32_t threads_per_block = 256;

// Only the first launch writes. That gives each page memory of its own, and the later launches
// leave no dirty lines for the measured kernel to write back.
constexpr std::string_view flush_ptx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry flush(.param .u64 buffer) {
  .reg .pred %p;
  .reg .b32 %r<4>;
  .reg .b64 %rd<3>;
  ld.param.u64 %rd0, [buffer];
  cvta.to.global.u64 %rd0, %rd0;
  mov.u32 %r0, %ctaid.x;
  mov.u32 %r1, %tid.x;
  mad.lo.u32 %r2, %r0, 256, %r1;
  mul.wide.u32 %rd1, %r2, 32;
  add.u64 %rd2, %rd0, %rd1;
  ld.global.u32 %r3, [%rd2];
  setp.ne.u32 %p, %r3, %r2;
  @%p st.global.u32 [%rd2], %r2;
  ret;
}
)";

std::size_t flush_size(const Backend& backend) {
  constexpr std::size_t mebibyte = std::size_t{1} << 20;
  // Twice the largest L2 that a GPU has.
  if (!is_cpu(backend.id())) return 256 * mebibyte;
  long cached = 0;
#ifdef _SC_LEVEL3_CACHE_SIZE
  cached = ::sysconf(_SC_LEVEL3_CACHE_SIZE) + core_count() * ::sysconf(_SC_LEVEL2_CACHE_SIZE);
#endif
  const std::size_t twice = 2 * static_cast<std::size_t>(std::max(cached, 0L)) / mebibyte;
  return std::clamp<std::size_t>(twice, 96, 1024) * mebibyte;
}

}  // namespace

Result<CacheFlusher> CacheFlusher::create(Backend& backend) {
  const Source source{"cache flush", std::string(flush_ptx)};
  auto module = backend.load_ptx(source, TRY(ptx::parse_and_check(source)).module, {});
  if (!module) {
    return fail("the cache of {} cannot be emptied: {}", backend.id(), module.error().message());
  }
  CacheFlusher flusher;
  flusher.module_ = std::move(*module);
  const std::size_t size = flush_size(backend);
  const DeviceRange buffer = TRY(flusher.module_->allocate(size, "cache flush"));
  flusher.shape_ = {{static_cast<std::uint32_t>(size / bytes_per_thread / threads_per_block)},
                    {threads_per_block}};
  const auto address = std::as_bytes(std::span(&buffer.address, 1));
  flusher.parameters_.emplace_back(address.begin(), address.end());
  TRY(flusher.flush());
  return flusher;
}

Status CacheFlusher::flush() const {
  TRY(module_->launch("flush", shape_, parameters_, 1));
  return {};
}

}  // namespace wattlab::lab
