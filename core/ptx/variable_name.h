#pragma once

#include <string>
#include <string_view>

namespace wattlab::ptx {

/// A symbol as C++ would write it, without the namespaces that a compiler makes up.
std::string demangled(std::string_view symbol);

/// A variable's name in C++, such as `tile` for nvcc's `_ZZ6kernelE4tile`. A name that is not
/// mangled stays as it is.
std::string plain_variable_name(std::string_view symbol);

}  // namespace wattlab::ptx
