#include "core/base/library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <vector>

namespace wattlab {

Result<Library> Library::open(const char* override_variable,
                              std::initializer_list<std::string> names) {
  std::vector<std::string> candidates(names);
  if (const char* chosen = std::getenv(override_variable); chosen != nullptr && *chosen != '\0') {
    candidates = {chosen};
  }
  std::string first_reason;
  for (const std::string& name : candidates) {
    // Drivers leave threads running, so their code has to stay mapped after the last use.
    if (void* handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE)) {
      Library library;
      library.handle_.reset(handle, ::dlclose);
      library.name_ = name;
      return library;
    }
    if (first_reason.empty()) first_reason = ::dlerror();
  }
  return fail(FailureKind::unavailable, "{}", first_reason);
}

void* Library::address(const char* symbol) const { return ::dlsym(handle_.get(), symbol); }

}  // namespace wattlab
