set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# -fPIC everywhere, programs too, so that one precompiled header serves every target.
add_compile_options(-fPIC -pthread -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor
                    -Woverloaded-virtual -Wimplicit-fallthrough -Wno-missing-field-initializers)
add_link_options(-pthread)
# As on x86-64. Fused multiply-adds would give an experiment other inputs for the same seed.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
  add_compile_options(-ffp-contract=off -fsigned-char)
endif()
if(WATTLAB_WERROR)
  add_compile_options(-Werror)
endif()

if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  if(CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 22)
    add_compile_options(-Wno-c2y-extensions)  # TRY uses __COUNTER__.
  endif()
  find_program(WATTLAB_LLD ld.lld-22)
  if(WATTLAB_LLD AND NOT APPLE)
    add_link_options(--ld-path=${WATTLAB_LLD})
  endif()
endif()

if(WATTLAB_SANITIZERS)
  add_compile_options(-fsanitize=${WATTLAB_SANITIZERS} -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${WATTLAB_SANITIZERS})
endif()
