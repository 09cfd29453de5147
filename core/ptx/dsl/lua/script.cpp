#include "core/ptx/dsl/lua/script.h"

#include "core/base/text.h"
#include "core/ptx/dsl/lua/binding.h"

namespace wattlab::ptx::dsl {
namespace {

std::string declaration_of(const Variable& variable) {
  const std::string what = variable.space == Space::reg ? "Register"
                           : variable.space == Space::param
                               ? "Parameter"
                               : fmt::format("In {} memory:", to_string(variable.space));
  const std::string count = variable.count ? fmt::format("[{}]", *variable.count) : "";
  return fmt::format("{} .{}{}, declared{}", what, to_string(variable.type), count,
                     at_line(variable.line));
}

int last_line_with_text(const std::vector<std::string_view>& lines) {
  std::size_t line = lines.size();
  while (line > 1 && trim(lines[line - 1]).empty()) --line;
  return static_cast<int>(line);
}

}  // namespace

Script::Script(Source source, ScriptOptions options)
    : binding_(std::make_unique<Binding>(std::move(source), std::move(options))) {}

Script::~Script() = default;

Result<Generated> Script::generate() {
  Binding& binding = *binding_;
  const ScriptFile& file = binding.files.at(binding.path);
  TRY(file.check());
  Generated generated;
  TRY(binding.protect([&](lua_State* lua) {
    open_environment(lua);
    Sandbox::load(lua, file.code(), Sandbox::script_chunk, -1);
    lua_call(lua, 0, 1);
    read_fragments(lua);

    const Line last_line{last_line_with_text(file.lines)};
    binding.sandbox.set_fallback_line(last_line);
    std::vector<const Fragment*> roots;
    if (lua_istable(lua, -1)) roots = fragments_at(lua, -1, "the returned list");
    binding.sandbox.set_fallback_line({});
    generated = or_raise(lua, binding.builder.build(roots));
    if (generated.entries.empty()) {
      refuse_at(last_line, "the file must return an entry, or a list of entries");
    }
  }));
  return generated;
}

std::vector<const Stream*> Script::streams() const {
  std::vector<const Stream*> streams;
  for (const FragmentRecord& record : binding_->fragments) {
    if (record.stream && record.in_module) streams.push_back(record.stream.get());
  }
  return streams;
}

Result<std::vector<std::byte>> Script::pack(std::string_view stream) {
  std::vector<std::string_view> names;
  for (const FragmentRecord& record : binding_->fragments) {
    if (!record.stream || !record.in_module) continue;
    names.emplace_back(record.stream->fragment().name);
    if (names.back() != stream) continue;
    std::vector<std::byte> bytes;
    binding_->sandbox.set_fallback_line(record.fragment.line);
    TRY(binding_->protect([&](lua_State* lua) { bytes = pack_records(lua, record); }));
    return bytes;
  }
  return fail("no entry of {} depends on a stream '{}'{}", binding_->path, stream,
              did_you_mean(stream, names));
}

std::vector<ScriptName> Script::names() const {
  std::vector<ScriptName> names;
  for (const Name& variable : binding_->builder.declared_names()) {
    names.push_back({variable->name, declaration_of(*variable)});
  }
  for (const FragmentRecord& record : binding_->fragments) {
    for (const auto& [name, value] : record.fragment.inject) {
      names.push_back({name, fmt::format("Injected by {}", describe(record.fragment))});
    }
  }
  return names;
}

Diagnostics Script::take_notes() { return std::exchange(binding_->notes, {}); }

Location Script::location_of(const Line& line) const { return binding_->location_of(line); }

std::vector<int> Script::own_lines(const Origin& origin) const {
  return binding_->lines_in_script(origin);
}

}  // namespace wattlab::ptx::dsl
