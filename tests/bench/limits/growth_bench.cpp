// What `wattlab check` or a compile costs for an input, and for one ten times as large.
// Usage: bench_growth [PART]. Only the rows whose names contain PART are run.

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "core/base/files.h"
#include "core/base/temporary.h"
#include "core/base/units.h"
#include "tests/limits/pattern.h"

using namespace wattlab;
using namespace wattlab::testing;

namespace {

struct Row {
  std::string_view name;
  std::string_view file;
  int count;
  std::string pattern;
  int exit_code = 0;
  /// Whether it is compiled and launched once, and not only checked.
  bool runs = false;
};

std::vector<Row> rows() {
  const std::string kernel = ptx_header + ".entry k() { .reg .b32 %r<9>;\n";
  const std::string script = "return entry { name = 'k', body = function() reg.u32('a')\n";
  const std::string function = "func.func @f(%v0: f32) -> f32 {\n";
  const std::string experiment = "source = 'k.ptx'\n";
  const std::string argument = "[[arg]]\ntype = 'f32'\n";
  const std::string array = "{'descr': '>f4', 'fortran_order': True, 'shape': (~, 1000)}";
  const std::string chain = "!t = tensor<64x64xf32>\nfunc.func @f(%v0: !t) -> !t {\n";
  const std::string zeros = "%zeros = arith.constant dense<0.0> : !t\n";
  return {
      {"PTX, many lines", "in.ptx", 30'000, kernel + "`add.u32 %r1, %r2, ~;\n`}"},
      {"PTX, one line of `${}`", "in.ptx", 30'000, kernel + "`add.u32 %r1, %r2, ${~};`}"},
      {"PTX, many names", "in.ptx", 10'000,
       kernel + "`.reg .b32 a~; L~: mov.u32 a~, 1; bra L~;\n`}"},
      {"PTX, many entries", "in.ptx", 2000, ptx_header + "`.entry k~(.param .u64 p) { ret; }\n`"},
      {"PTX, many errors", "in.ptx", 30'000, kernel + "`add.u32 %x~, %r2, 1;\n`}", 2},
      {"Lua, many lines", "in.lua", 5000, script + "`op.add.u32(a, a, ~)\n`end }"},
      {"Lua, one line", "in.lua", 5000, script + "`op.add.u32(a, a, ~) `end }"},
      {"Lua, many names", "in.lua", 4000, script + "`reg.u32('r~') op.mov.u32(r~, 1)\n`end }"},
      {"MIL, many lines", "in.mil", 5000,
       mil_header + "`tensor<fp16, [4]> x^ = relu(x = x~);\n`} -> (x~); }"},
      {"MIL, one literal", "in.mil", 200'000,
       mil_header + "tensor<fp32, [~]> y = const()[val = tensor<fp32, [~]>([`~, `])]; } -> (y); }"},
      {"MIL, many inputs", "in.mil", 2000,
       "program(1.3) { func main(`tensor<fp16, [?]> x~, `fp16 z) { } -> (`x~, `z); }"},
      {"MIL, many functions", "in.mil", 2000,
       "program(1.3) { `func f~(fp16 x) { fp16 y = relu(x = x); } -> (y);\n` }"},
      {"MIL, many errors", "in.mil", 5000,
       mil_header +
           "`fp16 x^ = const()[val = fp16(BLOBFILE(path = \"../~\", offset = 64))];\n`} -> (x1); }",
       2},
      {"MLIR, many lines", "in.mlir", 10'000,
       function + "`%v^ = arith.addf %v~, %v0 : f32\n`return %v~ : f32 }"},
      {"MLIR, one line", "in.mlir", 10'000,
       function + "`%v^ = arith.addf %v~, %v0 : f32 `return %v~ : f32 }"},
      {"MLIR, many functions", "in.mlir", 1000,
       "`func.func @f~(%a: f32) -> f32 { return %a : f32 }\n`"},
      {"MLIR, many errors", "in.mlir", 10'000,
       function + "`%v^ = arith.addf %u~, %v0 : f32\n`return %v0 : f32 }", 2},
      {"MLIR run, elementwise ops", "in.mlir", 100,
       chain +
           "`%s~ = arith.addf %v~, %v0 : !t\n%v^ = arith.mulf %s~, %v0 : !t\n`return %v~ : !t }",
       0, true},
      {"MLIR run, matmuls", "in.mlir", 100,
       chain + zeros +
           "`%p~ = linalg.matmul ins(%v~, %v0 : !t, !t) outs(%zeros : !t) -> !t\n"
           "%v^ = math.tanh %p~ : !t\n`return %v~ : !t }",
       0, true},
      {"experiment, many names", "in.toml", 10'000,
       experiment + argument + "shape = 1\n[params]\n`p~ = ~\n`"},
      {"experiment, one list", "in.toml", 5000,
       experiment + argument + "shape = ~\nfill = [`~, `]"},
      {"experiment, one expression", "in.toml", 200'000, experiment + argument + "shape = '`0+`1'"},
      {"experiment, many errors", "in.toml", 20'000, experiment + "`key~ = 1\n`", 2},
      {".npy, big-endian in Fortran order", "in.npy", 2000, array},
  };
}

struct Cost {
  double seconds = 0;
  double bytes = 0;
};

/// Of the command and its runner. A spawned child would inherit this process's peak of memory,
/// where a forked one starts from its present size.
Result<Cost> cost_of(const Row& row, const fs::path& file) {
  const fs::path program = program_folder() / "wattlab";
  const pid_t child = ::fork();
  if (child == 0) {
    const int nowhere = ::open("/dev/null", O_WRONLY);
    ::dup2(nowhere, STDOUT_FILENO);
    ::dup2(nowhere, STDERR_FILENO);
    ::execl(program.c_str(), "wattlab", row.runs ? "run" : "check", file.c_str(),
            row.runs ? "--once" : nullptr, nullptr);
    ::_exit(127);
  }
  int status = 0;
  rusage usage{};
  if (child < 0 || ::wait4(child, &status, 0, &usage) < 0 || !WIFEXITED(status) ||
      WEXITSTATUS(status) != row.exit_code) {
    return fail("the command did not exit with {}", row.exit_code);
  }
  const auto seconds = [](timeval time) { return time.tv_sec + time.tv_usec * 1e-6; };
  return Cost{seconds(usage.ru_utime) + seconds(usage.ru_stime), usage.ru_maxrss * 1024.0};
}

Result<Cost> measure(const Row& row, int count, const fs::path& folder) {
  TRY(write_file(folder / "k.ptx", ptx_header + ".entry k(.param .u64 p) { ret; }"));
  fs::path file = folder / row.file;
  if (file.extension() == ".npy") {
    TRY(write_file(file, npy_file(expand(row.pattern, count), std::string(count * 4000UL, 'x'))));
    file = folder / "in.toml";
    TRY(write_file(file, "source = 'k.ptx'\n[[arg]]\nfile = 'in.npy'"));
  } else {
    TRY(write_file(file, expand(row.pattern, count)));
  }
  const Cost first = TRY(cost_of(row, file));
  const Cost second = TRY(cost_of(row, file));
  return first.seconds < second.seconds ? first : second;
}

Status print_row(const Row& row, const fs::path& folder) {
  const Cost usual = TRY(measure(row, row.count, folder));
  const Cost large = TRY(measure(row, 10 * row.count, folder));
  fmt::print("| {} | {} | {} | {:.1f} | {} | {:.1f} |\n", row.name,
             format_bytes(fs::file_size(folder / row.file)), to_string(Seconds(large.seconds)),
             large.seconds / usual.seconds, format_bytes(static_cast<std::uint64_t>(large.bytes)),
             large.bytes / usual.bytes);
  return {};
}

}  // namespace

int main(int count, char** arguments) {
  ::setenv("WATTLAB_CUDA_TOOLS", "", 1);  // What ptxas costs is not in question.
  const TemporaryFolder folder = TemporaryFolder::create().value();
  fmt::print("| Input | Size | Processor time | × a tenth | Peak memory | × a tenth |\n");
  fmt::print("| --- | --- | --- | --- | --- | --- |\n");
  int failures = 0;
  for (const Row& row : rows()) {
    if (count > 1 && row.name.find(arguments[1]) == std::string_view::npos) continue;
    if (const Status printed = print_row(row, folder.path()); !printed) {
      fmt::print(stderr, "{}: {}\n", row.name, printed.error().message());
      ++failures;
    }
  }
  return failures == 0 ? 0 : 1;
}
