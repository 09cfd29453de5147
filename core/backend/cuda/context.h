#pragma once

#include <memory>
#include <type_traits>

#include "core/backend/cuda/gpu.h"

namespace wattlab::cuda {

/// Owns a handle of the driver. Its context must be current when it is destroyed.
template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Code (*)(Handle)>;

/// The primary context of a GPU, held for as long as this lives.
class Context {
 public:
  static Result<std::shared_ptr<Context>> create(const Driver& driver, const Gpu& gpu);
  Context(Driver loaded, Gpu queried, ContextHandle handle);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// Makes it current on the calling thread.
  Status enter();
  /// A kernel's fault fails as one, and is remembered: the context is of no use after it.
  Status check(Code code, std::string_view action);
  bool faulted() const { return faulted_; }

  const Driver driver;
  const Gpu gpu;

 private:
  ContextHandle handle_;
  bool faulted_ = false;
};

}  // namespace wattlab::cuda
