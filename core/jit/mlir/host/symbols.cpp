#include "core/jit/mlir/host/symbols.h"

#include <dlfcn.h>

#include <algorithm>

#include "core/base/files.h"

namespace wattlab::jit {
namespace {

/// The bundle carries its own copy of each library that the build found.
std::string locate(const fs::path& found_by_build) {
  const fs::path bundled =
      program_folder().parent_path() / "lib/wattlab" / found_by_build.filename();
  std::error_code ignored;
  return fs::exists(bundled, ignored) ? bundled : found_by_build;
}

/// These keep threads and state, so they are never unloaded.
void* open_for_good(const std::string& path) {
  return ::dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

}  // namespace

Result<Symbols> Symbols::open(HostFunctions host, const std::vector<std::string>& libraries) {
  Symbols symbols;
  symbols.host_ = std::move(host);
  for (const std::string& name : libraries) {
    // The loader would not look in the working folder for a bare name.
    std::error_code ignored;
    const std::string path = fs::exists(name, ignored) ? fs::absolute(name).string() : name;
    void* handle = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) return fail("cannot load the library {}", ::dlerror());
    symbols.libraries_.push_back({path, {handle, ::dlclose}});
  }
  for (const char* library :
       {WATTLAB_C_RUNNER_UTILS, WATTLAB_RUNNER_UTILS, WATTLAB_ASYNC_RUNTIME, WATTLAB_OPENMP}) {
    const std::string path = locate(library);
    if (void* handle = open_for_good(path)) {
      symbols.libraries_.push_back({path, {handle, ::dlclose}});
    }
  }
  return symbols;
}

void* Symbols::find(const std::string& name) {
  if (const auto found = host_.find(name); found != host_.end()) return found->second;
  void* const in_process = ::dlsym(RTLD_DEFAULT, name.c_str());
  for (const Loaded& library : libraries_) {
    void* address = ::dlsym(library.handle.get(), name.c_str());
    if (address == nullptr || address == in_process) continue;
    if (std::ranges::count(linked_, library.path) == 0) linked_.push_back(library.path);
    return address;
  }
  return in_process;
}

bool load_thread_library() {
  void* library = open_for_good(locate(WATTLAB_OPENMP));
  if (library == nullptr) return false;
  // Idle threads would spin for 200 ms, which a power sensor would count.
  constexpr int spin_milliseconds = 1;
  if (void* set_spin = ::dlsym(library, "kmp_set_blocktime")) {
    reinterpret_cast<void (*)(int)>(set_spin)(spin_milliseconds);
  }
  return true;
}

}  // namespace wattlab::jit
