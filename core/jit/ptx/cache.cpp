#include "core/jit/ptx/cache.h"

#include <algorithm>
#include <list>
#include <mutex>

namespace wattlab::jit::simt {
namespace {

constexpr std::size_t max_entries = 64;
constexpr std::size_t max_text_bytes = 8 << 20;

struct Entry {
  CodeKey key;
  /// The code points into the tree that it was made from.
  std::shared_ptr<const ptx::Module> module;
  std::unique_ptr<Compiled> compiled;
};

struct Cache {
  std::mutex mutex;
  /// The most recently used is first.
  std::list<std::shared_ptr<const Entry>> entries;

  void trim() {
    std::size_t count = 0;
    std::size_t bytes = 0;
    entries.remove_if([&](const auto& entry) {
      bytes += entry->key.text.size();
      ++count;
      return count > max_entries || (count > 1 && bytes > max_text_bytes);
    });
  }
};

}  // namespace

Result<std::shared_ptr<const Compiled>> cached(
    CodeKey key, std::shared_ptr<const ptx::Module> module,
    const std::function<Result<std::unique_ptr<Compiled>>()>& make) {
  // Never destroyed: at exit, LLVM's own statics may be gone before it.
  static Cache& cache = *new Cache;
  const std::scoped_lock lock(cache.mutex);
  auto& entries = cache.entries;
  const auto found =
      std::ranges::find_if(entries, [&](const auto& entry) { return entry->key == key; });
  if (found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
  } else {
    auto compiled = TRY(make());
    entries.push_front(
        std::make_shared<Entry>(Entry{std::move(key), std::move(module), std::move(compiled)}));
    cache.trim();
  }
  return std::shared_ptr<const Compiled>(entries.front(), entries.front()->compiled.get());
}

}  // namespace wattlab::jit::simt
