#include "tests/core/jit/ptx/harness.h"

#include <algorithm>

#include "core/jit/ptx/load.h"
#include "core/ptx/check.h"

namespace wattlab::testing {
namespace {

std::string text_of(const Trial& trial) {
  std::string head =
      ".version 8.7 .target " + trial.target + " .address_size 64 " + trial.before + R"(
      .visible .entry k(.param .u64 in, .param .u64 out) {
      .reg .pred %p, %q; .reg .b16 %ha, %hb, %hc, %hd; .reg .b32 %t, %i, %a, %b, %c, %d;
      .reg .b64 %in, %out, %at, %A, %B, %C, %D;
      ld.param.u64 %in, [in]; ld.param.u64 %out, [out];
      mov.u32 %t, %tid.x; mov.u32 %a, %ctaid.x; mov.u32 %b, %ntid.x; mad.lo.u32 %i, %a, %b, %t;
      mad.wide.u32 %at, %i, 4, %out; mov.u32 %d, 0;)";
  std::ranges::replace(head, '\n', ' ');
  return head + "\n" + trial.body + "\nst.global.u32 [%at], %d; }\n";
}

std::vector<std::byte> bytes_of(std::uint64_t address) {
  const auto bytes = std::as_bytes(std::span(&address, 1));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Result<Outcome> run(const Trial& trial) {
  const Source source{"k.ptx", text_of(trial)};
  const auto module =
      TRY(jit::load_ptx(source, TRY(ptx::parse_and_check(source)).module, trial.options));
  Outcome outcome;
  outcome.out.resize(trial.shape.grid.volume() * trial.shape.block.volume() + trial.more_words);
  const DeviceRange in = TRY(module->allocate(trial.in.size() * 8, "in"));
  const DeviceRange out = TRY(module->allocate(outcome.out.size() * 4, "out"));
  for (int round = 0; round < trial.rounds; ++round) {
    TRY(module->write(in.address, std::as_bytes(std::span(trial.in))));
    TRY(module->launch("k", trial.shape, {bytes_of(in.address), bytes_of(out.address)},
                       trial.launches));
  }
  TRY(module->read(out.address, std::as_writable_bytes(std::span(outcome.out))));
  outcome.report = module->report();
  return outcome;
}

}  // namespace wattlab::testing
