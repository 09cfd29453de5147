#include "core/record/debug_text.h"

#include <fmt/ranges.h>

#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/text.h"
#include "core/kernel/warp.h"

namespace wattlab::lab {
namespace {

using Json = nlohmann::ordered_json;

Number value_of(const WarpRegister& held, int lane, int half = 0) {
  const auto bytes = std::as_bytes(std::span(&held.bits[lane], 1));
  return load_element(held.type, &bytes[half * size_of(held.type)]);
}

std::string in_brackets(Index3 index) {
  return index.y == 0 && index.z == 0 ? format_index(index) : '(' + format_index(index) + ')';
}

Json number_json(Number number, ElementType type) {
  if (type == ElementType::boolean) return to_double(number) != 0;
  if (!std::isfinite(to_double(number))) return format_element(number, type);
  return std::visit([](auto value) { return Json(value); }, number);
}

Json lanes_json(const WarpRegister& held) {
  Json values = Json::array_t(warp_size);
  for (int lane = 0; lane < warp_size; ++lane) {
    if ((held.written >> lane & 1) == 0) continue;
    const auto part = [&](int half) { return number_json(value_of(held, lane, half), held.type); };
    values[lane] = held.is_pair ? Json::array({part(0), part(1)}) : part(0);
  }
  return values;
}

Json list_of(std::uint32_t lanes) {
  Json list = Json::array();
  for (; lanes != 0; lanes &= lanes - 1) list.push_back(std::countr_zero(lanes));
  return list;
}

}  // namespace

std::string format_index(Index3 index) {
  if (index.z != 0) return fmt::format("{}, {}, {}", index.x, index.y, index.z);
  return index.y != 0 ? fmt::format("{}, {}", index.x, index.y) : std::to_string(index.x);
}

Result<Index3> parse_index3(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ',');
  std::array<std::uint32_t, 3> axes{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto number = parse_integer<std::uint32_t>(trim(parts[i]));
    if (!number || i == axes.size()) return fail("'{:.40}' is not X, X,Y or X,Y,Z", text);
    axes[i] = *number;
  }
  return Index3{axes[0], axes[1], axes[2]};
}

std::optional<Breakpoint> parse_breakpoint(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  const int line = parse_integer<int>(text.substr(colon + 1)).value_or(0);
  if (line < 1) return std::nullopt;
  return Breakpoint{std::string(colon == text.npos ? "" : text.substr(0, colon)), line};
}

std::string describe_thread(const StoppedWarp& warp) {
  return fmt::format("thread {} of block {}", in_brackets(warp.thread), in_brackets(warp.block));
}

std::string describe_stop(const StoppedWarp& warp) {
  const std::string_view verb = warp.cause == StopCause::fault ? "faults at"
                                : warp.cause == StopCause::store
                                    ? "is about to make the last store, at"
                                    : "is about to run";
  return fmt::format(
      "{}{} {} {}:{}", describe_thread(warp),
      warp.owner.launch == 0 ? "" : fmt::format(" of launch {}", warp.owner.launch + 1), verb,
      fs::path(warp.file).filename().string(), warp.line);
}

std::string describe_lanes(std::uint32_t lanes) {
  std::vector<std::string> runs;
  for (std::uint64_t rest = lanes; rest != 0;) {
    const int first = std::countr_zero(rest);
    const int end = first + std::countr_one(rest >> first);
    runs.push_back(end == first + 1 ? std::to_string(first)
                                    : fmt::format("{} to {}", first, end - 1));
    rest = rest >> end << end;
  }
  return fmt::to_string(fmt::join(runs, ", "));
}

std::string type_name(const WarpRegister& held) {
  if (held.type == ElementType::boolean) return "pred";
  return fmt::format("{}{}", to_string(held.type), held.is_pair ? "x2" : "");
}

std::string format_lane(const StoppedWarp& warp, const WarpRegister& held, int lane) {
  if (held.type == ElementType::i64 || held.type == ElementType::u64) {
    // Further than any buffer is long, and less than half of the way to the next.
    constexpr auto reach = static_cast<std::int64_t>(max_tensor_bytes);
    for (const auto& [name, address] : warp.buffers) {
      const auto offset = static_cast<std::int64_t>(held.bits[lane] - address);
      if (offset >= -reach && offset <= reach) return fmt::format("{}{:+}", name, offset);
    }
    // A value this large is more likely to be fields of bits, as a wgmma descriptor is.
    constexpr int number_bits = 48;
    const std::int64_t top = static_cast<std::int64_t>(held.bits[lane]) >> number_bits;
    if (top != 0 && top != -1) return format_lane_bits(held, lane);
  }
  const auto part = [&](int half) { return format_element(value_of(held, lane, half), held.type); };
  return held.is_pair ? fmt::format("({}, {})", part(0), part(1)) : part(0);
}

std::string format_lane_bits(const WarpRegister& held, int lane) {
  return fmt::format("0x{:0{}x}", held.bits[lane], size_of(held.type) * (held.is_pair ? 4 : 2));
}

Tensor tensor_of(const SharedVariable& variable, ElementType type) {
  const std::size_t count = variable.bytes / size_of(type);
  return Tensor::copy_of(type, {static_cast<std::int64_t>(count)},
                         std::as_bytes(std::span(variable.words)).first(count * size_of(type)))
      .value_or(Tensor());
}

Json public_json(const StoppedWarp& warp) {
  constexpr std::array causes{"breakpoint", "step", "store", "fault"};
  Json out;
  out["cause"] = causes.at(static_cast<std::size_t>(warp.cause));
  out["file"] = warp.file;
  out["line"] = warp.line;
  out["ptx_line"] = warp.ptx_line;
  out["instruction"] = warp.instruction;
  out["launch"] = warp.owner.launch;
  out["block"] = {warp.block.x, warp.block.y, warp.block.z};
  out["thread"] = {warp.thread.x, warp.thread.y, warp.thread.z};
  out["warp"] = warp.warp;
  out["lane"] = warp.moment.lane;
  out["active"] = list_of(warp.active);
  // Adding to an ordered object would search it each time.
  std::vector<std::pair<std::string, Json>> registers;
  std::vector<std::pair<std::string, Json>> types;
  std::vector<std::pair<std::string, Json>> changed;
  for (const WarpRegister& held : warp.registers) {
    registers.emplace_back(held.name, lanes_json(held));
    types.emplace_back(held.name, type_name(held));
    if (held.changed != 0) changed.emplace_back(held.name, list_of(held.changed));
  }
  out["registers"] = Json::object_t(registers.begin(), registers.end());
  out["types"] = Json::object_t(types.begin(), types.end());
  out["changed"] = Json::object_t(changed.begin(), changed.end());
  out["shared"] = Json::object();
  for (const SharedVariable& variable : warp.shared) {
    const Tensor contents = tensor_of(variable, variable.type);
    Json values = Json::array();
    for (std::size_t i = 0; i < contents.size(); ++i)
      values.push_back(number_json(contents.at(i), variable.type));
    out["shared"][variable.name] = std::move(values);
  }
  return out;
}

}  // namespace wattlab::lab
