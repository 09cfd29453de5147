#include "core/ptx/dsl/stream.h"

#include <algorithm>

#include "core/ptx/dsl/spelling.h"

namespace wattlab::ptx::dsl {
namespace {

/// The widest load, and so the unit of a struct's size.
constexpr std::size_t line_bytes = 16;
constexpr int unused = -1;

void validate(std::span<const StreamLoad> loads) {
  if (loads.size() != 1 && loads.size() != 2 && loads.size() != 4) {
    refuse("a stream loads 1, 2 or 4 values at once");
  }
  for (const auto& [destination, expression] : loads) {
    if (!destination || destination->space != Space::reg) refuse("a stream loads into registers");
    if (!element_type(destination->type)) {
      refuse("a stream cannot hold '{}', which is .{}", destination->name,
             to_string(destination->type));
    }
    const Variable& first = *loads.front().destination;
    if (bit_width(destination->type) != bit_width(first.type)) {
      refuse("the registers of one load must have one size, but '{}' is .{} and '{}' is .{}",
             first.name, to_string(first.type), destination->name, to_string(destination->type));
    }
  }
}

void emit_load(Builder& builder, const Operand& base, std::size_t offset,
               std::span<const StreamLoad> loads) {
  const Type type = loads.front().destination->type;
  const Type untyped = *parse_type(fmt::format("b{}", bit_width(type)));
  const auto load = [&](Type as, std::vector<Operand> registers) {
    // The name of a variable is an address within its own space.
    const auto* variable = std::get_if<Name>(&base.value);
    const bool in_space = variable != nullptr && *variable && (*variable)->space != Space::reg;
    builder.op(
        fmt::format("ld{}{}{}.{}", in_space ? "." : "",
                    in_space ? to_string((*variable)->space) : "",
                    loads.size() > 1 ? fmt::format(".v{}", loads.size()) : "", to_string(as)),
        {loads.size() > 1 ? vec(std::move(registers)) : registers[0], addr(base, offset)});
  };

  std::vector<Operand> destinations;
  for (const StreamLoad& each : loads) destinations.emplace_back(each.destination);
  if (std::ranges::all_of(loads,
                          [&](const auto& each) { return each.destination->type == type; })) {
    load(is_float(type) && bit_width(type) == 16 ? untyped : type, destinations);
    return;
  }
  builder.block("a vector has one type", [&] {
    const auto words = builder.regs(untyped, std::vector<std::string>(loads.size(), "word"), false);
    load(untyped, {words.begin(), words.end()});
    // mov has no 8-bit form.
    const std::string copy =
        untyped == Type::b8 ? "cvt.u8.u8" : fmt::format("mov.{}", to_string(untyped));
    for (std::size_t i = 0; i < loads.size(); ++i) builder.op(copy, {destinations[i], words[i]});
  });
}

}  // namespace

Stream::Stream(std::string name, const Line& line)
    : fragment_{.name = std::move(name), .line = line}, size_(line) {
  fragment_.module_setup = [this](Builder&) { clear(); };
  clear();
}

void Stream::clear() {
  fields_.clear();
  used_.clear();
  size_.set(0);
}

bool Stream::holds(std::size_t offset, std::span<const StreamLoad> loads) const {
  for (const auto& [destination, expression] : loads) {
    if (used_[offset] == unused) return false;
    const StreamField& field = fields_[used_[offset]];
    if (field.type != destination->type || field.expression != expression) return false;
    offset += size_of(field.type);
  }
  return true;
}

std::size_t Stream::place(std::span<const StreamLoad> loads, const Line& line) {
  const std::size_t width = size_of(loads.front().destination->type);
  const std::size_t size = width * loads.size();
  std::optional<std::size_t> hole;
  for (std::size_t offset = 0; offset < used_.size(); offset += size) {
    if (holds(offset, loads)) return offset;
    const auto bytes = std::span(used_).subspan(offset, size);
    if (!hole && std::ranges::all_of(bytes, [](int field) { return field == unused; }))
      hole = offset;
  }
  if (!hole) {
    if (used_.size() >= max_stream_bytes) {
      refuse("the stream '{}' is past the limit of {} KiB", fragment_.name, max_stream_bytes >> 10);
    }
    hole = used_.size();
    used_.resize(used_.size() + line_bytes, unused);
    size_.set(used_.size());
  }
  std::size_t offset = *hole;
  for (const auto& [destination, expression] : loads) {
    std::ranges::fill(std::span(used_).subspan(offset, width), static_cast<int>(fields_.size()));
    fields_.push_back({expression, destination->type, offset, line});
    offset += width;
  }
  return *hole;
}

void Stream::get(Builder& builder, const Operand& base, std::span<const StreamLoad> loads) {
  validate(loads);
  // Four 64-bit values are two loads: none is wider than 16 bytes before sm_100.
  const std::size_t step = std::min(loads.size(), line_bytes / size_of(loads[0].destination->type));
  for (std::size_t first = 0; first < loads.size(); first += step) {
    const auto part = loads.subspan(first, step);
    emit_load(builder, base, place(part, line_of(builder.origin())), part);
  }
}

Status Stream::pack(const Evaluate& evaluate, std::vector<std::byte>& into) const {
  std::vector<std::byte> record(size_in_bytes());
  for (const StreamField& field : fields_) {
    const Number value = TRY(evaluate(field));
    try {
      store_as(field.type, &record[field.offset], value);
    } catch (const Refusal& refusal) {
      return fail(field.line.location(), "'{}' in the stream '{}': {}", field.expression,
                  fragment_.name, refusal.what());
    }
  }
  into.insert(into.end(), record.begin(), record.end());
  return {};
}

}  // namespace wattlab::ptx::dsl
