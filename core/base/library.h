#pragma once

#include <initializer_list>
#include <memory>
#include <string>

#include "core/base/result.h"

namespace wattlab {

/// A shared library loaded at run time. Copies share it.
class Library {
 public:
  /// Opens the first of `names` that loads, or only the file that the environment variable
  /// `override_variable` names if it is set. Fails as unavailable, with the loader's reason.
  static Result<Library> open(const char* override_variable,
                              std::initializer_list<std::string> names);

  /// Null where the library lacks the symbol.
  template <typename T>
  T* find(const char* symbol) const {
    return reinterpret_cast<T*>(address(symbol));
  }

  template <typename T>
  Status bind(T*& pointer, const char* symbol) const {
    pointer = find<T>(symbol);
    if (pointer != nullptr) return {};
    return fail(FailureKind::unavailable, "{} has no {}; it may be too old", name_, symbol);
  }

 private:
  void* address(const char* symbol) const;

  std::shared_ptr<void> handle_;
  std::string name_;
};

}  // namespace wattlab
