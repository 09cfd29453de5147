#pragma once

#include <span>
#include <string_view>

namespace wattlab::ptx::dsl {

struct LibraryFile {
  std::string_view name;
  std::string_view text;
};

/// The files of resources/lua, in order. They are built in, so that a program that is copied alone
/// to another machine has them.
std::span<const LibraryFile> library();

}  // namespace wattlab::ptx::dsl
