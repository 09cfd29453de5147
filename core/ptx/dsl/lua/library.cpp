#include "core/ptx/dsl/lua/library.h"

#include <array>

namespace wattlab::ptx::dsl {

std::span<const LibraryFile> library() {
  static constexpr auto files = std::to_array<LibraryFile>({
#include "lua_library.inc"
  });
  return files;
}

}  // namespace wattlab::ptx::dsl
