#include "tests/bench/ptx_cpu/opencl.h"

#include <array>

namespace wattlab::bench {
namespace {

constexpr unsigned platform_version = 0x0901;
constexpr std::uint64_t device_type_cpu = 2;
constexpr std::uint64_t copy_host_pointer = 32;

}  // namespace

Status OpenClKernel::open() {
  library_ = TRY(Library::open("WATTLAB_OPENCL_LIBRARY", {"libOpenCL.so.1"}));
  Handle platform = nullptr;
  TRY(checked("clGetPlatformIDs", 1U, &platform, nullptr));
  std::array<char, 512> version{};
  TRY(checked("clGetPlatformInfo", platform, platform_version, version.size(), version.data(),
              nullptr));
  platform_ = version.data();
  TRY(checked("clGetDeviceIDs", platform, device_type_cpu, 1U, &device_, nullptr));
  context_ = call<Handle>("clCreateContext", nullptr, 1U, &device_, nullptr, nullptr, nullptr);
  queue_ = call<Handle>("clCreateCommandQueue", context_, device_, std::uint64_t{0}, nullptr);
  return {};
}

Status OpenClKernel::bind(const std::vector<Argument>& arguments) {
  buffers_.resize(arguments.size());
  for (unsigned i = 0; i < arguments.size(); ++i) {
    const std::span<const std::byte> bytes = arguments[i].data.bytes();
    if (arguments[i].passing != Passing::buffer) {
      TRY(checked("clSetKernelArg", kernel_, i, bytes.size(), bytes.data()));
      continue;
    }
    buffers_[i] = call<Handle>("clCreateBuffer", context_, copy_host_pointer, bytes.size(),
                               bytes.data(), nullptr);
    TRY(checked("clSetKernelArg", kernel_, i, sizeof(Handle), &buffers_[i]));
  }
  return {};
}

Result<std::unique_ptr<OpenClKernel>> OpenClKernel::build(const std::string& source,
                                                          const std::string& entry,
                                                          const std::vector<Argument>& arguments,
                                                          const LaunchShape& shape) {
  auto self = std::make_unique<OpenClKernel>();
  self->shape_ = shape;
  TRY(self->open());
  const char* text = source.c_str();
  Handle program =
      self->call<Handle>("clCreateProgramWithSource", self->context_, 1U, &text, nullptr, nullptr);
  TRY(self->checked("clBuildProgram", program, 1U, &self->device_, "", nullptr, nullptr));
  self->kernel_ = self->call<Handle>("clCreateKernel", program, entry.c_str(), nullptr);
  TRY(self->checked("clReleaseProgram", program));
  TRY(self->bind(arguments));
  return self;
}

OpenClKernel::~OpenClKernel() {
  for (Handle buffer : buffers_) {
    if (buffer != nullptr) call<int>("clReleaseMemObject", buffer);
  }
  if (kernel_ != nullptr) call<int>("clReleaseKernel", kernel_);
  if (queue_ != nullptr) call<int>("clReleaseCommandQueue", queue_);
  if (context_ != nullptr) call<int>("clReleaseContext", context_);
}

Result<Seconds> OpenClKernel::launch() {
  const std::array<std::size_t, 3> local{shape_.block.x, shape_.block.y, shape_.block.z};
  const std::array<std::size_t, 3> global{local[0] * shape_.grid.x, local[1] * shape_.grid.y,
                                          local[2] * shape_.grid.z};
  const Instant start = Clock::now();
  TRY(checked("clEnqueueNDRangeKernel", queue_, kernel_, 3U, nullptr, global.data(), local.data(),
              0U, nullptr, nullptr));
  TRY(checked("clFinish", queue_));
  return elapsed_since(start);
}

Result<std::vector<std::byte>> OpenClKernel::read(std::size_t argument, std::size_t size) {
  std::vector<std::byte> bytes(size);
  TRY(checked("clEnqueueReadBuffer", queue_, buffers_[argument], 1U, std::size_t{0}, size,
              bytes.data(), 0U, nullptr, nullptr));
  return bytes;
}

}  // namespace wattlab::bench
