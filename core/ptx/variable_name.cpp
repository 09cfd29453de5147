#include "core/ptx/variable_name.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

namespace wattlab::ptx {

std::string plain_variable_name(std::string_view symbol) {
  std::string name(symbol);
  if (!symbol.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (demangled) name = demangled.get();
  const std::size_t scope = name.rfind("::");
  return symbol.starts_with("_ZZ") && scope != std::string::npos ? name.substr(scope + 2) : name;
}

}  // namespace wattlab::ptx
