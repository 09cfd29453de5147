#include "core/jit/ptx/cache.h"

#include <mutex>

#include "core/base/recent.h"

namespace wattlab::jit::simt {
namespace {

struct Kept {
  /// The code points into the tree that it was made from.
  std::shared_ptr<const ptx::Module> module;
  std::unique_ptr<Compiled> compiled;
};

struct Cache {
  std::mutex mutex;
  Recent<CodeKey, std::shared_ptr<const Kept>> recent;
};

}  // namespace

Result<std::shared_ptr<const Compiled>> cached(
    CodeKey key, std::shared_ptr<const ptx::Module> module,
    const std::function<Result<std::unique_ptr<Compiled>>()>& make) {
  // Never destroyed: at exit, LLVM's own statics may be gone before it.
  static Cache& cache = *new Cache;
  const std::scoped_lock lock(cache.mutex);
  const auto* code = cache.recent.find(key, [](const auto&) { return true; });
  if (code == nullptr) {
    auto compiled = TRY(make());
    const std::size_t bytes = key.text.size();
    code = &cache.recent.keep(std::move(key),
                              std::make_shared<Kept>(Kept{std::move(module), std::move(compiled)}),
                              bytes);
  }
  return std::shared_ptr<const Compiled>(*code, (*code)->compiled.get());
}

}  // namespace wattlab::jit::simt
