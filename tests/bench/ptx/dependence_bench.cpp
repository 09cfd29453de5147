// What the analysis of leftovers costs beside parsing and checking the same kernel.

#include "core/base/units.h"
#include "core/language/ptx/dependence/dependence.h"
#include "core/ptx/check.h"

using namespace wattlab;

namespace {

/// Each part is repeated `count` times, with {0} as the index and {1} as the next.
Source kernel_of(int count, std::initializer_list<std::string_view> parts) {
  std::string text = fmt::format(
      ".version 8.0 .target sm_80 .address_size 64 .entry k(.param .u64 x) {{\n"
      ".reg .pred %p; .reg .b64 %v, %r<{}>; ld.param.u64 %r0, [x];\n",
      count + 1);
  for (const std::string_view part : parts) {
    for (int i = 0; i < count; ++i) text += fmt::format(fmt::runtime(part), i, i + 1) + "\n";
  }
  return {"bench.ptx", text + "}"};
}

void report(std::string_view name, std::initializer_list<std::string_view> parts) {
  fmt::print("| {} |", name);
  for (const int count : {3000, 30'000, 300'000}) {
    const Source source = kernel_of(count, parts);
    const Instant start = Clock::now();
    const auto module = ptx::parse_and_check(source).value().module;
    const Seconds parsing = elapsed_since(start);
    const ptx::Function& entry = module->functions.front();
    ptx::find_dependences(*module, {{&entry}, 1, {{entry.parameters.front()->symbol, 0}}});
    fmt::print(" {:.1f} |", elapsed_since(start) / parsing - 1);
  }
  fmt::print("\n");
}

}  // namespace

int main() {
  fmt::print("| Repeated | 3,000 times | 30,000 | 300,000 |\n| --- | --- | --- | --- |\n");
  report("A load, a store and a branch",
         {"add.u64 %r{1}, %r{0}, 8; ld.u64 %v, [%r{1}]; @%p bra L{0}; st.u64 [%r{0}], %v; L{0}:"});
  report("A register that lives across every branch",
         {"mov.b64 %r{1}, 0; @%p bra L{0}; mov.b64 %r{1}, %r0; L{0}:", "st.u64 [%r{1}], 0;"});
  report("An address that may point into every array",
         {".shared .b64 m{0}; mov.u64 %v, m{0}; selp.b64 %r{1}, %r{0}, %v, %p;",
          "ld.shared.u64 %v, [%r{1}];"});
}
