#include <array>
#include <memory>
#include <vector>

#include "core/backend/cuda/toolkit.h"
#include "core/base/library.h"
#include "core/language/cuda_cpp/compilers.h"

namespace wattlab::lab {
namespace {

using Handle = struct NvrtcProgram*;

struct Nvrtc {
  Library library;
  int (*version)(int*, int*) = nullptr;
  int (*create)(Handle*, const char*, const char*, int, const char* const*,
                const char* const*) = nullptr;
  int (*destroy)(Handle*) = nullptr;
  int (*compile)(Handle, int, const char* const*) = nullptr;
  int (*ptx_size)(Handle, std::size_t*) = nullptr;
  int (*ptx)(Handle, char*) = nullptr;
  int (*log_size)(Handle, std::size_t*) = nullptr;
  int (*log)(Handle, char*) = nullptr;
};

// NVRTC has no C library, though it knows printf, assert and the math functions by itself. These
// stand in for the headers that kernels include most.
constexpr std::array header_names{"stdint.h", "cstdint", "stdio.h", "cstdio",
                                  "assert.h", "cassert", "math.h",  "cmath"};
constexpr const char* integer_types = R"(#pragma once
typedef signed char int8_t;  typedef unsigned char uint8_t;
typedef short int16_t;       typedef unsigned short uint16_t;
typedef int int32_t;         typedef unsigned uint32_t;
typedef long long int64_t;   typedef unsigned long long uint64_t;
typedef long long intptr_t;  typedef unsigned long long uintptr_t;
)";
constexpr std::array<const char*, header_names.size()> header_texts{
    integer_types, "#include <stdint.h>\n", "", "", "", "", "", ""};

Result<Library> open_library() {
  constexpr const char* variable = "WATTLAB_NVRTC_LIBRARY";
  auto library = Library::open(
      variable, {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"});
  if (library) return library;
  for (const fs::path& folder : cuda::toolkit_folders()) {
    auto found = Library::open(
        variable, {(folder / "lib64/libnvrtc.so").string(), (folder / "lib/libnvrtc.so").string()});
    if (found) return found;
  }
  return library;
}

Result<Nvrtc> open_nvrtc() {
  Nvrtc api{TRY(open_library())};
  TRY(api.library.bind(api.version, "nvrtcVersion"));
  TRY(api.library.bind(api.create, "nvrtcCreateProgram"));
  TRY(api.library.bind(api.destroy, "nvrtcDestroyProgram"));
  TRY(api.library.bind(api.compile, "nvrtcCompileProgram"));
  TRY(api.library.bind(api.ptx_size, "nvrtcGetPTXSize"));
  TRY(api.library.bind(api.ptx, "nvrtcGetPTX"));
  TRY(api.library.bind(api.log_size, "nvrtcGetProgramLogSize"));
  TRY(api.library.bind(api.log, "nvrtcGetProgramLog"));
  return api;
}

std::vector<std::string> options_for(const Source& source, int architecture, int major) {
  const fs::path folder = fs::path(source.path).parent_path();
  std::vector<std::string> options{fmt::format("--gpu-architecture=compute_{}", architecture),
                                   "--generate-line-info",
                                   major >= 12 ? "--std=c++20" : "--std=c++17",
                                   "--include-path=" + (folder.empty() ? "." : folder.string())};
  for (const fs::path& toolkit : cuda::toolkit_folders()) {
    std::error_code error;
    if (!fs::exists(toolkit / "include/cuda_fp16.h", error)) continue;
    options.push_back("--include-path=" + (toolkit / "include").string());
    options.push_back("--include-path=" + (toolkit / "include/cccl").string());
    break;
  }
  return options;
}

std::string fetch_text(Handle program, int (*size_of)(Handle, std::size_t*),
                       int (*get)(Handle, char*)) {
  std::size_t size = 0;
  if (size_of(program, &size) != 0 || size == 0) return {};
  std::string text(size, '\0');
  if (get(program, text.data()) != 0) return {};
  text.resize(std::min(text.find('\0'), size));
  return text;
}

}  // namespace

Result<CompilerRun> run_nvrtc(const Source& source, int architecture) {
  const Nvrtc api = TRY(open_nvrtc());
  int major = 0;
  int minor = 0;
  Handle program = nullptr;
  if (api.version(&major, &minor) != 0 ||
      api.create(&program, source.text.c_str(), input_name(source).c_str(), header_names.size(),
                 header_texts.data(), header_names.data()) != 0) {
    return fail(FailureKind::unavailable, "NVRTC does not start");
  }
  const std::unique_ptr<Handle, int (*)(Handle*)> owner(&program, api.destroy);

  const std::vector<std::string> options = options_for(source, architecture, major);
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());
  const bool compiled =
      api.compile(program, static_cast<int>(pointers.size()), pointers.data()) == 0;
  return CompilerRun{fmt::format("NVRTC {}.{}", major, minor),
                     compiled ? fetch_text(program, api.ptx_size, api.ptx) : "",
                     fetch_text(program, api.log_size, api.log)};
}

}  // namespace wattlab::lab
