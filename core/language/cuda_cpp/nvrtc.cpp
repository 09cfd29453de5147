#include <algorithm>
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

Result<Library> open_library() {
  constexpr const char* variable = "WATTLAB_NVRTC_LIBRARY";
  auto library = Library::open(
      variable, {"libnvrtc.so", "libnvrtc.so.13", "libnvrtc.so.12", "libnvrtc.so.11.2"});
  if (library) return library;
  for (const fs::path& folder : cuda::toolkit_folders()) {
    auto found = Library::open(
        variable,
        {(folder / "lib64/libnvrtc.so").string(), (folder / "lib/libnvrtc.so").string(),
         (folder / "lib/libnvrtc.so.13").string(), (folder / "lib/libnvrtc.so.12").string()});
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

std::vector<std::string> options_for(const CompilerInput& input) {
  std::vector<std::string> options = input.options.flags;
  options.insert(options.end(), {"--gpu-architecture=compute_" + input.options.architecture,
                                 "--generate-line-info", "--std=" + input.options.standard});
  // NVRTC's way to let device code call a function that has no qualifier.
  if (input.options.relaxed_constexpr) options.emplace_back("--device-as-default-execution-space");
  for (const fs::path& folder : input.folders)
    options.push_back("--include-path=" + folder.string());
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

Result<CompilerOutput> run_nvrtc(const CompilerInput& input) {
  const Nvrtc api = TRY(open_nvrtc());
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const auto& [name, text] : input.stand_ins) {
    const auto holds_it = [&](const fs::path& folder) {
      std::error_code ignored;
      return fs::is_regular_file(folder / name, ignored);
    };
    if (std::ranges::any_of(input.folders, holds_it)) continue;
    names.push_back(name.c_str());
    texts.push_back(text.c_str());
  }
  // With a bare name, it would look for headers in the current folder first.
  const std::string name = input_name(input.source);
  const std::string path = input.folders.front() / name;
  int major = 0;
  int minor = 0;
  Handle program = nullptr;
  if (api.version(&major, &minor) != 0 ||
      api.create(&program, input.source.text.c_str(), path.c_str(), static_cast<int>(names.size()),
                 texts.data(), names.data()) != 0) {
    return fail(FailureKind::unavailable, "NVRTC does not start");
  }
  const std::unique_ptr<Handle, int (*)(Handle*)> owner(&program, api.destroy);

  const std::vector<std::string> options = options_for(input);
  std::vector<const char*> pointers;
  pointers.reserve(options.size());
  for (const std::string& option : options) pointers.push_back(option.c_str());
  const bool compiled =
      api.compile(program, static_cast<int>(pointers.size()), pointers.data()) == 0;
  return CompilerOutput{
      fmt::format("NVRTC {}.{}", major, minor),
      compiled ? replaced(fetch_text(program, api.ptx_size, api.ptx), path + '"', name + '"') : "",
      replaced(fetch_text(program, api.log_size, api.log), path + '(', name + '(')};
}

}  // namespace wattlab::lab
