#include "core/backend/cuda/toolkit.h"
#include "core/base/process.h"
#include "core/lab/front_end/cuda_cpp/compilers.h"

namespace wattlab::lab {
namespace {

constexpr Seconds compile_limit{300};

std::string replaced(std::string_view text, std::string_view old_part, std::string_view new_part) {
  std::string result;
  for (std::size_t at = 0; (at = text.find(old_part)) != std::string_view::npos;) {
    result.append(text.substr(0, at)).append(new_part);
    text.remove_prefix(at + old_part.size());
  }
  return result.append(text);
}

}  // namespace

Result<CompilerRun> run_nvcc(const Source& source, int architecture) {
  const auto nvcc = cuda::find_tool("nvcc");
  if (!nvcc) return fail(FailureKind::unavailable, "nvcc is not installed");
  const TemporaryFolder folder = TRY(TemporaryFolder::create());
  const fs::path input = folder.path() / input_name(source);
  const fs::path output = folder.path() / "output.ptx";
  TRY(write_file(input, source.text));

  // A link keeps the name of the user's folder away from nvcc's shell.
  std::error_code error;
  const fs::path home = fs::absolute(source.path, error).parent_path();
  const fs::path headers = folder.path() / "headers";
  fs::create_directory_symlink(home, headers, error);

  const Captured ran = TRY(
      capture({nvcc->string(), "--ptx", fmt::format("--gpu-architecture=compute_{}", architecture),
               "--generate-line-info", "--std=c++20", "--include-path", headers.string(),
               "--output-file", output.string(), input.string()},
              compile_limit));
  const auto tidied = [&](std::string_view text) {
    return replaced(replaced(text, headers.string(), home.string()), input.string(),
                    input_name(source));
  };
  CompilerRun run{.compiler = "nvcc", .log = tidied(ran.errors + ran.output)};
  if (ran.exit.succeeded()) {
    run.ptx = replaced(TRY(read_file(output, max_source_bytes)), folder.path().string() + "/", "");
  }
  return run;
}

}  // namespace wattlab::lab
