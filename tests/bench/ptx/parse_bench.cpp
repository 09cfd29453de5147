// Times parsing and checking: `bench_ptx_parse FILE...` repeats the files' functions up to 50 MB.

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/base/units.h"
#include "core/ptx/check.h"
#include "core/ptx/parse.h"

using namespace wattlab;

namespace {

constexpr std::string_view header = ".version 9.0\n.target sm_90\n.address_size 64\n";

std::string_view lines_between(std::string_view text, Position first, Position last) {
  std::size_t begin = 0;
  std::size_t end = 0;
  for (int line = 1; line <= last.line; ++line) {
    if (line == first.line) begin = end;
    end = std::min(text.find('\n', end), text.size() - 1) + 1;
  }
  return text.substr(begin, end - begin);
}

/// The part after the name of each entry that needs nothing else from its module.
Result<std::vector<std::string>> read_entries(std::span<char*> paths) {
  std::vector<std::string> entries;
  for (const char* path : paths) {
    const Source source = TRY(read_source(path));
    const auto module = TRY(ptx::parse_and_check(source)).module;
    for (const ptx::Function& function : module->functions) {
      if (!function.is_entry || !function.defined) continue;
      const std::string_view text = lines_between(source.text, function.position, function.end);
      std::string rest(text.substr(function.position.column - 1 + function.name.size()));
      if (ptx::parse_and_check({"", fmt::format("{}.entry copy{}", header, rest)})) {
        entries.push_back(std::move(rest));
      }
    }
  }
  if (entries.empty()) return fail("usage: bench_ptx_parse FILE.ptx...");
  return entries;
}

std::string many_kernels(const std::vector<std::string>& entries, std::size_t size) {
  std::string text(header);
  for (std::size_t i = 0; text.size() < size; ++i) {
    text += fmt::format(".entry copy{}{}", i, entries[i % entries.size()]);
  }
  return text;
}

/// The hard case for names: every line has a new register, and every tenth a new label.
std::string one_kernel(std::size_t size) {
  std::string text =
      fmt::format("{}.entry k() {{\n.reg .b32 %r<{}>;\n.reg .pred %p;\n", header, size);
  for (std::size_t i = 0; text.size() < size; ++i) {
    text += fmt::format("\tmad.lo.s32 \t%r{}, %r{}, %r{}, 7;\n", i + 1, i, i / 2);
    if (i % 10 == 0) text += fmt::format("\t@%p bra \t$L__BB0_{0};\n$L__BB0_{0}:\n", i);
  }
  return text + "}\n";
}

template <typename Work>
double megabytes_a_second(const Source& source, Work work) {
  Seconds best = Seconds::max();
  for (int round = 0; round < 3; ++round) {
    const Instant start = Clock::now();
    if (!work(source)) return 0;
    best = std::min(best, elapsed_since(start));
  }
  return static_cast<double>(source.text.size()) / 1e6 / best.count();
}

void report(std::string_view name, std::string text) {
  const Source source{"bench.ptx", std::move(text)};
  fmt::print(
      "| {} | {:.0f} | {:.0f} | {:.0f} |\n", name, static_cast<double>(source.text.size()) / 1e6,
      megabytes_a_second(source, [](const Source& s) { return ptx::parse(s).diagnostics.empty(); }),
      megabytes_a_second(source,
                         [](const Source& s) { return ptx::parse_and_check(s).has_value(); }));
}

}  // namespace

int main(int argc, char** argv) {
  const auto entries = read_entries(std::span(argv, argc).subspan(1));
  if (!entries) {
    fmt::print(stderr, "{}\n", entries.error().text());
    return 2;
  }
  fmt::print("| Input | MB | Parse, MB/s | Parse and check, MB/s |\n| --- | --- | --- | --- |\n");
  constexpr std::size_t sizes[] = {1'000'000, 10'000'000, 50'000'000};
  for (const std::size_t size : sizes) report("Many kernels", many_kernels(*entries, size));
  for (const std::size_t size : sizes) report("One kernel", one_kernel(size));
}
