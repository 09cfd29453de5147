#include "core/language/ptx/breakpoints.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"
#include "core/experiment/sources_beside.h"
#include "core/language/ptx/module_variables.h"
#include "core/record/debug_text.h"
#include "core/tensor/slice.h"

namespace wattlab::lab {
namespace {

/// By file and line, the lines of PTX that hold its instructions.
using Code = std::map<std::string, std::map<int, std::set<int>>>;

Code index_code(const DebugLines& lines) {
  Code code;
  for (const ptx::Function& function : lines.module.functions) {
    for (const ptx::Statement& statement : function.body) {
      const auto* instruction = std::get_if<ptx::Instruction>(&statement);
      if (instruction == nullptr) continue;
      const int line = instruction->position.line;
      code[lines.ptx.path][line].insert(line);
      if (lines.origins == nullptr) continue;
      for (const Location& place :
           {lines.origins->outermost(line), lines.origins->innermost(line)}) {
        if (place.position.line != 0) code[place.file][place.position.line].insert(line);
      }
      const auto inlined = lines.origins->inlined.find(line);
      if (inlined != lines.origins->inlined.end())
        code[inlined->second.file][inlined->second.position.line].insert(line);
    }
  }
  return code;
}

Result<std::string> file_of(const Breakpoint& breakpoint, const DebugLines& lines, Code& code,
                            bool may_move) {
  if (breakpoint.file.empty()) {
    if (lines.is_generated) return lines.origins->path;
    const bool means_source = !may_move && lines.origins != nullptr &&
                              !code[lines.ptx.path].contains(breakpoint.line) &&
                              code[lines.origins->path].contains(breakpoint.line);
    return means_source ? lines.origins->path : lines.ptx.path;
  }
  if (code.contains(breakpoint.file)) return breakpoint.file;
  std::vector<std::string_view> names;
  for (const auto& [file, unused] : code) {
    if (base_name(file) == base_name(breakpoint.file)) return file;
    names.push_back(base_name(file));
  }
  return fail("no code comes from {}; a breakpoint can be in {}", breakpoint.file,
              fmt::join(names, ", "));
}

Status check_within(std::optional<Index3> index, std::string_view what,
                    std::span<const GridLaunch> launches, Dim3 LaunchShape::* sizes) {
  const auto has_it = [&](const GridLaunch& launch) {
    const Dim3 size = launch.shape.*sizes;
    return index->x < size.x && index->y < size.y && index->z < size.z;
  };
  if (!index || std::ranges::any_of(launches, has_it)) return {};
  const Dim3 size = launches.front().shape.*sizes;
  return fail("there is no {} {}: the {} is {} × {} × {}", what, format_index(*index),
              sizes == &LaunchShape::grid ? "grid" : "block", size.x, size.y, size.z);
}

Status find_element(BufferElement& element, const ptx::Module& module,
                    std::span<const Argument> arguments) {
  std::vector<std::string_view> names;
  for (const Argument& argument : arguments) {
    if (argument.passing != Passing::buffer) continue;
    names.push_back(argument.name);
    if (argument.name != element.buffer) continue;
    element.bytes = size_of(argument.data.type());
    element.offset = TRY(parse_index(element.index, argument.data.shape())) * element.bytes;
    for (const auto& [name, declaration] : name_variables(module)) {
      if (argument.is_variable && name == argument.name) element.buffer = declaration->name;
    }
    return {};
  }
  return fail("there is no buffer named '{}'{}", element.buffer,
              did_you_mean(element.buffer, names));
}

std::vector<int> number_lines(const LineMap& origins) {
  std::map<std::pair<std::string, int>, int> known;
  std::vector<int> numbers(origins.origins.size() + 2);
  for (int line = 1; line < std::ssize(numbers); ++line) {
    const auto [file, position] = origins.outermost(line);
    if (position.line == 0) continue;
    numbers[line] = known.try_emplace({file, position.line}, known.size() + 1).first->second;
  }
  return numbers;
}

/// The first of `lines` and those that continue it, without their comments.
std::string instruction_at(std::span<const std::string_view> lines) {
  std::vector<std::string_view> parts;
  for (const std::string_view line : lines) {
    if (parts.emplace_back(trim(line.substr(0, line.find("//")))).find(';') != line.npos) break;
  }
  return fmt::to_string(fmt::join(parts, " "));
}

}  // namespace

Result<DebugRequest> DebugLines::resolve(const CompileRequest& request) const {
  DebugRequest debug = *request.options.debug;
  if (origins != nullptr) debug.line_numbers = number_lines(*origins);
  if (debug.store) TRY(find_element(*debug.store, module, request.arguments));
  Code code = debug.breakpoints.empty() ? Code() : index_code(*this);
  for (Breakpoint& breakpoint : debug.breakpoints) {
    TRY(check_within(breakpoint.block, "block", request.launches, &LaunchShape::grid));
    TRY(check_within(breakpoint.thread, "thread", request.launches, &LaunchShape::block));
    breakpoint.file = TRY(file_of(breakpoint, *this, code, debug.moves_breakpoints));
    const auto& lines = code[breakpoint.file];
    const auto next = lines.lower_bound(breakpoint.line);
    if (next != lines.end() && (next->first == breakpoint.line || debug.moves_breakpoints)) {
      breakpoint.line = next->first;
      breakpoint.ptx_lines.assign(next->second.begin(), next->second.end());
    } else if (!debug.moves_breakpoints) {
      return fail(
          Location{breakpoint.file}, "line {} has no instruction to stop at; {}", breakpoint.line,
          next != lines.end() ? fmt::format("the next that has one is {}", next->first)
          : lines.empty()     ? "no line has"
                              : fmt::format("the last that has one is {}", lines.rbegin()->first));
    }
  }
  return debug;
}

void DebugLines::place(StoppedWarp& stop) const {
  const std::vector<std::string_view> text = split(ptx.text, '\n');
  if (stop.ptx_line < 1 || stop.ptx_line > std::ssize(text)) return;
  stop.instruction = instruction_at(std::span(text).subspan(stop.ptx_line - 1));
  stop.own_line = is_generated ? origins->origin_of(stop.ptx_line).line : stop.ptx_line;
  if (stop.cause == StopCause::breakpoint) return;
  Location origin;
  if (origins != nullptr) {
    origin = stop.cause == StopCause::fault ? origins->innermost(stop.ptx_line)
                                            : origins->outermost(stop.ptx_line);
  }
  if (origin.position.line == 0) origin = ptx.at({stop.ptx_line});
  stop.file = origin.file;
  stop.line = origin.position.line;
}

}  // namespace wattlab::lab
