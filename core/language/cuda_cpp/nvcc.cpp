#include "core/backend/cuda/toolkit.h"
#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/language/cuda_cpp/compilers.h"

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
  const std::string input = input_name(source);
  const std::string output = "output.ptx";
  TRY(write_file(folder.path() / input, source.text));

  // nvcc hands paths to a shell unescaped, so it is given only relative ones of plain letters.
  std::error_code error;
  const fs::path home = fs::absolute(source.path, error).parent_path();
  const std::string headers = "wattlab-source-folder";
  fs::create_directory_symlink(home, folder.path() / headers, error);

  const Captured ran = TRY(
      capture({"/bin/sh", "-c", R"(cd "$0" && TMPDIR=. exec "$@")", folder.path().string(),
               fs::absolute(*nvcc, error).string(), "--ptx",
               fmt::format("--gpu-architecture=compute_{}", architecture), "--generate-line-info",
               "--std=c++20", "--include-path", headers, "--output-file", output, input},
              compile_limit));
  CompilerRun run{.compiler = "nvcc",
                  .log = replaced(ran.errors + ran.output, headers, home.string())};
  if (ran.exit.succeeded()) {
    run.ptx = replaced(TRY(read_file(folder.path() / output, max_source_bytes)),
                       folder.path().string() + "/", "");
  }
  return run;
}

}  // namespace wattlab::lab
