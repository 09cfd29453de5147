#pragma once

#include <memory>
#include <string>

#include "core/base/library.h"
#include "core/kernel/kernel.h"

namespace wattlab::bench {

/// One kernel on the first device of an OpenCL library that is loaded at run time.
class OpenClKernel {
 public:
  /// WATTLAB_OPENCL_LIBRARY names the library, if it is not the system's.
  static Result<std::unique_ptr<OpenClKernel>> build(const std::string& source,
                                                     const std::string& entry,
                                                     const std::vector<Argument>& arguments,
                                                     const LaunchShape& shape);
  ~OpenClKernel();

  const std::string& platform() const { return platform_; }
  Result<Seconds> launch();
  Result<std::vector<std::byte>> read(std::size_t argument, std::size_t size);

 private:
  using Handle = void*;

  Status open();
  Status bind(const std::vector<Argument>& arguments);
  /// The few functions in use take only integers and pointers, so OpenCL's headers are not needed.
  template <typename Return, typename... Args>
  Return call(const char* name, Args... args) const {
    return library_.find<Return(Args...)>(name)(args...);
  }
  template <typename... Args>
  Status checked(const char* name, Args... args) const {
    const int code = call<int>(name, args...);
    if (code != 0) return fail(FailureKind::unavailable, "{} gave {}", name, code);
    return {};
  }

  Library library_;
  std::string platform_;
  LaunchShape shape_;
  Handle device_ = nullptr;
  Handle context_ = nullptr;
  Handle queue_ = nullptr;
  Handle kernel_ = nullptr;
  std::vector<Handle> buffers_;
};

}  // namespace wattlab::bench
