// bench_wgmma hopper_matmul.ptx: times that example at 1024³ on `cpu`, beside OpenBLAS's f32
// product of the same numbers.

#include <cblas.h>

#include <algorithm>
#include <random>

#include "core/base/host.h"
#include "core/jit/ptx/load.h"
#include "core/ptx/check.h"

namespace wattlab::bench {
namespace {

constexpr int size = 1024;
constexpr int repeats = 5;

template <typename T>
std::vector<std::byte> bytes_of(const T& value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {bytes.begin(), bytes.end()};
}

Status compare(const fs::path& path, int threads) {
  const Source source = TRY(read_source(path));
  const auto module =
      TRY(jit::load_ptx(source, TRY(ptx::parse_and_check(source)).module, {.threads = threads}));
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): the same numbers each run.
  std::array<std::vector<float>, 2> factors;
  ParameterBytes parameters{bytes_of(size)};
  for (std::vector<float>& factor : factors) {
    Tensor halves = TRY(Tensor::zeros(ElementType::f16, {size, size}));
    for (std::size_t i = 0; i < halves.size(); ++i) {
      const std::uint16_t half = to_f16(std::uniform_real_distribution(-1.0, 1.0)(random));
      std::memcpy(&halves.mutable_bytes()[i * sizeof half], &half, sizeof half);
      factor.push_back(f16_to_float(half));
    }
    const std::uint64_t address = TRY(module->allocate(halves.bytes().size(), "a factor")).address;
    TRY(module->write(address, halves.bytes()));
    parameters.push_back(
        bytes_of(TRY(module->encode({.box = {64, 64}, .swizzle = 128}, halves, address))));
  }
  std::vector<float> ours(std::size_t{size} * size);
  std::vector<float> theirs(ours.size());
  const std::uint64_t product = TRY(module->allocate(ours.size() * sizeof(float), "C")).address;
  parameters.push_back(bytes_of(product));

  Seconds our_time = Seconds::max();
  Seconds their_time = Seconds::max();
  for (int i = 0; i < repeats; ++i) {
    our_time = std::min(
        our_time, TRY(module->launch("matmul", {{size / 64, size / 64}, {128}}, parameters, 1)));
  }
  openblas_set_num_threads(threads);
  for (int i = 0; i < repeats; ++i) {
    const Instant start = Clock::now();
    cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, size, size, size, 1, factors[0].data(),
                size, factors[1].data(), size, 0, theirs.data(), size);
    their_time = std::min(their_time, elapsed_since(start));
  }
  TRY(module->read(product, std::as_writable_bytes(std::span(ours))));
  if (!std::ranges::equal(ours, theirs, [](float a, float b) { return std::abs(a - b) < 1e-3; })) {
    return fail("the products differ");
  }
  fmt::print("threads {}  wgmma {:6.1f} ms  OpenBLAS ({}) {:5.1f} ms  {:.1f} times as long\n",
             threads, to_milliseconds(our_time), openblas_get_corename(),
             to_milliseconds(their_time), our_time / their_time);
  return {};
}

}  // namespace
}  // namespace wattlab::bench

int main(int count, char** arguments) {
  if (count != 2) {
    fmt::print(stderr, "usage: bench_wgmma resources/examples/ptx/hopper_matmul.ptx\n");
    return 2;
  }
  for (const int threads : {1, wattlab::core_count()}) {
    if (const auto status = wattlab::bench::compare(arguments[1], threads); !status) {
      fmt::print(stderr, "{}\n", status.error().text());
      return 1;
    }
  }
}
