#include "app/debug_flags.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <limits>

#include "app/terminal.h"
#include "core/base/text.h"
#include "core/kernel/warp.h"
#include "core/record/debug_text.h"

namespace wattlab::app {
namespace {

Result<std::optional<Index3>> parse_condition(std::string_view flag, const std::string& text) {
  if (text.empty()) return std::nullopt;
  const Result<Index3> index = lab::parse_index3(text);
  if (!index) return fail("{}: {}", flag, index.error().message());
  return *index;
}

/// The active lanes' values: one if they agree, and otherwise a row for each eight lanes.
void print_register(const StoppedWarp& warp, const WarpRegister& held, std::size_t name_width) {
  constexpr int row_lanes = 8;
  const std::uint32_t lanes = held.written & warp.active;
  std::vector<std::string> cells(warp_size, "·");
  std::size_t width = 1;
  bool agree = lanes == warp.active;
  for (int lane = 0; lane < warp_size; ++lane) {
    if ((lanes >> lane & 1) == 0) continue;
    cells[lane] = lab::format_lane(warp, held, lane);
    width = std::max(width, cells[lane].size());
    agree &= held.bits[lane] == held.bits[std::countr_zero(lanes)];
  }
  std::string label = fmt::format("{} {:<{}} {:<6}", (held.changed & lanes) != 0 ? '*' : ' ',
                                  held.name, name_width, lab::type_name(held));
  if (agree) return fmt::print("{} all {}\n", label, cells[std::countr_zero(lanes)]);
  for (int first = 0; first < warp_size; first += row_lanes) {
    if ((lanes >> first & 0xff) == 0) continue;
    fmt::print("{} {:>2}: {:>{}}\n", label, first,
               fmt::join(std::span(cells).subspan(first, row_lanes), "  "), width);
    label.assign(label.size(), ' ');
  }
}

std::string preview_of(const Tensor& tensor) {
  constexpr std::size_t most_shown = 8;
  std::vector<std::string> values;
  for (std::size_t i = 0; i < std::min(tensor.size(), most_shown); ++i)
    values.push_back(format_element(tensor.at(i), tensor.type()));
  if (tensor.size() > most_shown) values.emplace_back("…");
  return fmt::format("[{}]", fmt::join(values, ", "));
}

}  // namespace

void DebugFlags::declare(Flags& flags) {
  flags.option("--break", "LINE", place,
               "Stop on the CPU before LINE or FILE:LINE, or the last store to BUFFER[INDEX]");
  flags.option("--block", "X,Y,Z", block, "With --break, stop only in this block");
  flags.option("--thread", "X,Y,Z", thread, "With --break, stop only for this thread");
  flags.option("--hit", "N", hit, 1, std::numeric_limits<int>::max(),
               "With --break, stop the Nth time");
}

Status DebugFlags::apply(lab::Job& job) const {
  const bool has_condition = !block.empty() || !thread.empty() || hit;
  const std::size_t bracket = place.ends_with(']') ? place.find('[') : place.npos;
  if (has_condition && (place.empty() || bracket != place.npos))
    return fail("--block, --thread and --hit need --break with a line");
  if (place.empty()) return {};
  auto request = std::make_shared<DebugRequest>();
  if (bracket != place.npos) {
    request->store = {place.substr(0, bracket),
                      place.substr(bracket + 1, place.size() - bracket - 2)};
  } else {
    std::optional<Breakpoint> breakpoint = lab::parse_breakpoint(place);
    if (!breakpoint) return fail("--break takes LINE, FILE:LINE or BUFFER[INDEX], not '{}'", place);
    breakpoint->block = TRY(parse_condition("--block", block));
    breakpoint->thread = TRY(parse_condition("--thread", thread));
    breakpoint->hit = hit.value_or(1);
    request->breakpoints.push_back(std::move(*breakpoint));
  }
  job.options.debug = std::move(request);
  job.measure.reset();
  return {};
}

void print_stop(const lab::Run& run) {
  const StoppedWarp& warp = *run.report.stopped;
  const bool is_fault = warp.cause == StopCause::fault;
  fmt::print("{} {}\n", is_fault ? "✗" : "–", lab::describe_stop(warp));
  if (warp.line != warp.ptx_line || !warp.file.ends_with(".ptx"))
    print_field(fmt::format("line {}", warp.line), warp.code);
  print_field(fmt::format("PTX line {}", warp.ptx_line), warp.instruction);
  print_field(fmt::format("warp {}", warp.warp),
              fmt::format("the thread is lane {}; active lanes: {}", warp.moment.lane,
                          lab::describe_lanes(warp.active)));
  if (!is_fault) {
    for (const SharedVariable& variable : warp.shared) {
      const Tensor contents = lab::tensor_of(variable, variable.type);
      print_field(variable.name,
                  fmt::format("shared {} = {}", format_type(variable.type, contents.shape()),
                              preview_of(contents)));
    }
    for (const lab::Output& output : run.outputs) {
      print_field(output.name,
                  fmt::format("{} = {}", format_type(output.type, output.shape), output.preview));
    }
  }
  std::vector<const WarpRegister*> shown;
  std::size_t name_width = 0;
  for (const WarpRegister& held : warp.registers) {
    if ((held.written & warp.active) == 0 || (is_fault && !held.is_operand)) continue;
    shown.push_back(&held);
    name_width = std::max(name_width, held.name.size());
  }
  if (shown.empty()) return;
  fmt::print("\n{} of the active lanes; * marks those that the previous line changed.\n",
             is_fault ? "Operands" : "Registers");
  for (const WarpRegister* held : shown) print_register(warp, *held, name_width);
}

}  // namespace wattlab::app
