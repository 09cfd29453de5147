#include "core/backend/cuda/toolkit.h"
#include "core/base/process.h"
#include "core/base/temporary.h"
#include "core/language/cuda_cpp/compilers.h"

namespace wattlab::lab {
namespace {

constexpr Seconds compile_limit{300};

/// nvcc hands paths to a shell unescaped, so it is given only relative ones of plain letters.
std::string link_name(std::size_t folder) { return fmt::format("wattlab-folder-{}-link", folder); }

}  // namespace

Result<CompilerOutput> run_nvcc(const CompilerInput& input) {
  const auto nvcc = cuda::find_tool("nvcc");
  if (!nvcc) return fail(FailureKind::unavailable, "nvcc is not installed");
  const TemporaryFolder folder = TRY(TemporaryFolder::create());
  const std::string source = input_name(input.source);
  const std::string ptx = "output.ptx";
  const std::string stand_ins = "wattlab-stand-ins";
  TRY(write_file(folder.path() / source, input.source.text));
  for (const auto& [name, text] : input.stand_ins)
    TRY(write_under(folder.path() / stand_ins, name, text));

  const CompilerOptions& options = input.options;
  Command command{"/bin/sh",
                  "-c",
                  R"(cd "$0" && LC_ALL=C TMPDIR=. exec "$@")",
                  folder.path().string(),
                  full_path(*nvcc).string(),
                  "--ptx",
                  "--gpu-architecture=compute_" + options.architecture,
                  "--generate-line-info",
                  "--std=" + options.standard,
                  "--include-path=" + stand_ins,
                  "--output-file=" + ptx,
                  source};
  command.insert(command.end(), options.flags.begin(), options.flags.end());
  if (options.relaxed_constexpr) command.emplace_back("--expt-relaxed-constexpr");
  if (options.extended_lambda) command.emplace_back("--extended-lambda");
  for (std::size_t i = 0; i < input.folders.size(); ++i) {
    std::error_code ignored;
    fs::create_directory_symlink(input.folders[i], folder.path() / link_name(i), ignored);
    command.push_back("--include-path=" + link_name(i));
  }
  const auto with_real_paths = [&](std::string text) {
    std::error_code ignored;
    text = replaced(text, fs::canonical(folder.path(), ignored).string() + "/", "");
    for (std::size_t i = 0; i < input.folders.size(); ++i)
      text = replaced(text, link_name(i), input.folders[i].string());
    return text;
  };

  const Captured ran = TRY(capture(command, compile_limit));
  CompilerOutput output{.compiler = "nvcc", .log = with_real_paths(ran.errors + ran.output)};
  if (ran.exit.succeeded())
    output.ptx = with_real_paths(TRY(read_file(folder.path() / ptx, max_source_bytes)));
  return output;
}

}  // namespace wattlab::lab
