#include "core/ptx/variable_name.h"

#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "core/ptx/parser/lexer.h"

namespace wattlab::ptx {

std::string demangled(std::string_view symbol) {
  std::string name(symbol);
  if (!symbol.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  if (!text) return name;
  name = text.get();
  for (const char* made_up : {"(anonymous namespace)::", "_INTERNAL_"}) {
    for (std::size_t at = 0; (at = name.find(made_up, at)) != name.npos;) {
      const std::size_t end = name.find("::", at);
      if (end == name.npos) break;
      if (at > 0 && is_name_character(name[at - 1])) {
        ++at;
      } else {
        name.erase(at, end + 2 - at);
      }
    }
  }
  return name;
}

std::string plain_variable_name(std::string_view symbol) {
  const std::string name = demangled(symbol);
  const std::size_t scope = name.rfind("::");
  return symbol.starts_with("_ZZ") && scope != std::string::npos ? name.substr(scope + 2) : name;
}

}  // namespace wattlab::ptx
