# Makes `wattlab` one file that needs only the C library, so that it can be copied to any server.
# It stays a dynamic program, because it loads the vendors' drivers at run time.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux OR WATTLAB_SANITIZERS OR NOT WATTLAB_STANDALONE)
  return()
endif()

# Distributions have no archives of fmt and toml++, but their headers hold all of the code. Once the
# program defines a library's symbols itself, --as-needed drops the shared one.
set(folder ${PROJECT_BINARY_DIR}/standalone)
file(CONFIGURE OUTPUT ${folder}/toml.cpp CONTENT [[
#define TOML_IMPLEMENTATION
#include <toml++/toml.h>
]])
file(CONFIGURE OUTPUT ${folder}/fmt.cpp CONTENT [[
#include <fmt/format.h>
#if FMT_VERSION < 110000
// Clang 22 rejects the way that fmt 10 checks these strings.
#undef FMT_STRING
#define FMT_STRING(text) text
#include <fmt/format-inl.h>
namespace fmt::detail {
template auto dragonbox::to_decimal(float) noexcept -> dragonbox::decimal_fp<float>;
template auto dragonbox::to_decimal(double) noexcept -> dragonbox::decimal_fp<double>;
template auto locale_ref::get<std::locale>() const -> std::locale;
template auto thousands_sep_impl<char>(locale_ref) -> thousands_sep_result<char>;
template auto decimal_point_impl<char>(locale_ref) -> char;
#if FMT_VERSION >= 100000
template locale_ref::locale_ref(const std::locale&);
template void vformat_to(buffer<char>&, string_view, typename vformat_args<>::type, locale_ref);
#endif
}
#endif
]])
file(CONFIGURE OUTPUT ${folder}/old_glibc.cpp CONTENT [[
// libstdc++ calls this, which glibc has only from 2.36.
#include <unistd.h>
extern "C" unsigned arc4random() noexcept {
  unsigned value = 0;
  return getentropy(&value, sizeof value) == 0 ? value : static_cast<unsigned>(getpid());
}
]])
add_library(wattlab_standalone OBJECT ${folder}/fmt.cpp ${folder}/old_glibc.cpp ${folder}/toml.cpp)
target_compile_options(wattlab_standalone PRIVATE -w)
target_link_libraries(wattlab_standalone PRIVATE fmt::fmt tomlplusplus::tomlplusplus)
target_link_libraries(wattlab PRIVATE wattlab_standalone)

# Nothing is exported: a library that is loaded later must not bind to this copy of libstdc++.
file(CONFIGURE OUTPUT ${folder}/exports CONTENT "{ local: *; };\n")
target_link_options(wattlab PRIVATE
  -static-libstdc++ LINKER:--as-needed LINKER:--version-script=${folder}/exports)

find_library(WATTLAB_SQLITE_ARCHIVE libsqlite3.a)
if(WATTLAB_SQLITE_ARCHIVE)
  target_link_options(wattlab PRIVATE
    LINKER:--whole-archive,${WATTLAB_SQLITE_ARCHIVE},--no-whole-archive)
endif()
