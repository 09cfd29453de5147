#include "core/ptx/dsl/lua/assist.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/base/text.h"
#include "core/ptx/dsl/lua/library.h"
#include "core/ptx/dsl/lua/words.h"
#include "core/ptx/instructions.h"

namespace wattlab::ptx::dsl {
namespace {

struct Word {
  std::string_view name;
  std::string_view help;
};

// clang-format off
constexpr auto vocabulary = std::to_array<Word>({
    {"addr", "addr(r, offset): the memory at an address, plus a constant number of bytes."},
    {"block", "block(\"why\", function() … end): a scope. Its names are visible in all that it calls, and gone afterwards."},
    {"body", "An entry's code. It runs after the entry_setup of each fragment that the entry needs."},
    {"call", "call(device): allocates, launches, reads back, and returns whether the test passed."},
    {"comment", "comment(\"…\"): a comment in the PTX."},
    {"deferred", "deferred(): an operand whose value is given later with :set(v)."},
    {"deps", "The fragments that this one needs. Each has one instance in the module."},
    {"device.alloc", "device.alloc(type, count or values): a new buffer."},
    {"device.block", "In device_init, the block's size as {x, y, z}."},
    {"device.grid", "In device_init, the grid's size as {x, y, z}."},
    {"device.launch", "device.launch{grid, block, shared_bytes, args, entry}: runs device_init, launches and waits."},
    {"device.read", "device.read(buffer or variable, type): its elements, as a list."},
    {"device.threads", "In device_init, the number of threads about to be launched."},
    {"device.variable", "device.variable(name): a global or const variable, as a buffer."},
    {"device.write", "device.write(buffer or variable, values or bytes, offset): fills it from the host."},
    {"device_init", "device_init(device): runs on the host before each launch, dependencies first."},
    {"entry", "entry{name, params, deps, body}: a fragment that is also a kernel."},
    {"entry_setup", "Emits code before the body of each entry that needs this fragment, dependencies first."},
    {"entry_teardown", "Emits code after the body of each entry that needs this fragment, dependencies last."},
    {"finalize", "Runs after all code is emitted, to set deferred values."},
    {"fragment", "fragment{deps, inject, hooks…, tests}: a reusable part of a kernel."},
    {"get_gtid", "get_gtid(r): puts the thread's index in the whole grid in r."},
    {"ifnotp", "{ifnotp = p}: the instruction runs only where p is false."},
    {"ifp", "{ifp = p}: the instruction runs only where p is true."},
    {"inject", "A table of names that this fragment adds to the DSL."},
    {"label", "label(\"done\"): a place to branch to, from before or after it."},
    {"mem", "mem.SPACE.TYPE(\"name\", count, initialiser): declares memory. A count of true leaves it unsized."},
    {"mem.const", "Memory that the host writes and kernels only read."},
    {"mem.global", "Memory that all threads and the host share."},
    {"mem.local_", "Memory of which each thread has its own."},
    {"mem.shared", "Memory of which each block has its own."},
    {"module", "The module that is being built."},
    {"module.pass", "module.pass(): the number of this pass, from 1."},
    {"module.recompile", "module.recompile(): asks for another pass, from clean. There may be ten."},
    {"module.target", "module.target(\"sm_90a\", \"8.4\"): sets the architecture and the PTX version."},
    {"module_setup", "Runs once at module scope, dependencies first, to declare memory."},
    {"op", "op.mad.lo.u32(d, a, 4, b): emits an instruction. A last {ifp = p} or {ifnotp = p} guards it."},
    {"params", "The experiment's parameters. In an entry, the list of its own, each {type, name}."},
    {"print", "print(…): leaves a note at this line."},
    {"records", "A stream's records: a list of tables of variables, or a function that returns one."},
    {"reg", "reg.u32(\"a b\"): declares registers and binds their names."},
    {"require", "require(\"mwc\"): a fragment of the library, or what a Lua file beside this one returns."},
    {"stream", "stream(\"ctl\"): a fragment that lays out a struct of host values, and injects ctl_get and ctl_size."},
    {"temp", "local a, b = temp.u32(\"a b\"): declares registers without binding their names."},
    {"test", "test{name, params, deps, body, call}: an entry that checks a fragment."},
    {"tests", "Tests that are built into the module, and run, on request."},
    {"vec", "vec(a, b, …): a vector operand."},
});
// clang-format on

bool is_path_character(char c) {
  return c == '.' || c == '_' || c == '%' || (c >= '0' && c <= '9') ||
         ((c | 32) >= 'a' && (c | 32) <= 'z');
}

/// Where the dotted name that ends at `end` starts.
std::size_t path_start(std::string_view text, std::size_t end) {
  while (end > 0 && is_path_character(text[end - 1])) --end;
  return end;
}

enum class Context { code, string, comment };

/// Judged from the line alone.
Context context_at(std::string_view text, std::size_t offset) {
  const std::string_view before = text.substr(0, offset);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  char quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (quote == 0 && line.substr(i).starts_with("--")) return Context::comment;
    if (quote != 0 && line[i] == '\\') {
      ++i;
    } else if (line[i] == quote) {
      quote = 0;
    } else if (quote == 0 && (line[i] == '"' || line[i] == '\'')) {
      quote = line[i];
    }
  }
  return quote == 0 ? Context::code : Context::string;
}

/// "and.b32" for "and_.b32".
std::string to_mnemonic(std::string_view path) {
  std::vector<std::string> words;
  for (const std::string_view word : split(path, '.')) words.push_back(to_ptx_word(word));
  return fmt::to_string(fmt::join(words, "."));
}

bool takes_type(std::string_view parent) {
  return parent == "reg." || parent == "temp." ||
         (parent.starts_with("mem.") && std::ranges::count(parent, '.') == 2);
}

std::string explain_type(Type type) {
  if (type == Type::pred) return "A predicate: true or false.";
  const std::string_view kind = is_float(type)                    ? "floating point"
                                : is_signed(type)                 ? "signed integer"
                                : kind_of(type) == TypeKind::bits ? "untyped"
                                                                  : "unsigned integer";
  return fmt::format("{} bits, {}.", bit_width(type), kind);
}

std::vector<Completion> members_of(std::string_view parent, std::span<const ScriptName> names) {
  std::vector<Completion> choices;
  if (takes_type(parent)) {
    for (int i = static_cast<int>(Type::pred); i <= static_cast<int>(Type::f64); ++i) {
      const auto type = static_cast<Type>(i);
      choices.push_back(
          {std::string(to_string(type)), CompletionKind::modifier, explain_type(type)});
    }
  }
  for (const auto& [name, help] : vocabulary) {
    if (name.starts_with(parent) && name.find('.', parent.size()) == std::string_view::npos) {
      choices.push_back(
          {std::string(name.substr(parent.size())), CompletionKind::directive, std::string(help)});
    }
  }
  if (!parent.empty()) return choices;
  for (const ScriptName& name : names)
    choices.push_back({name.name, CompletionKind::name, name.detail});
  return choices;
}

std::vector<Completion> in_string(std::string_view before, std::string_view path) {
  std::vector<Completion> choices;
  if (path.starts_with('%')) {
    for (const SpecialInfo& special : all_specials()) {
      if (special.name.find('#') != std::string_view::npos) continue;
      for (const std::string_view axis : {"", ".x", ".y", ".z"}) {
        if (axis.empty() == special.is_vector) continue;
        choices.push_back({fmt::format("{}{}", special.name, axis), CompletionKind::special,
                           std::string(special.help)});
      }
    }
  } else if (before.ends_with("require(\"") || before.ends_with("require \"")) {
    for (const LibraryFile& file : library()) {
      choices.push_back(
          {std::string(file.name), CompletionKind::name, "A fragment of the library."});
    }
  }
  return choices;
}

std::optional<std::string> explain_special(std::string_view path) {
  const auto special = find_special(path.substr(0, path.find('.')));
  if (!special) return std::nullopt;
  return std::string(info(special->special).help);
}

}  // namespace

Completions complete_lua(std::string_view text, std::size_t cursor,
                         std::span<const ScriptName> names) {
  cursor = std::min(cursor, text.size());
  const std::size_t start = path_start(text, cursor);
  const std::string_view path = text.substr(start, cursor - start);
  const std::string_view parent = path.substr(0, path.rfind('.') + 1);
  const Context context = context_at(text, cursor);

  Completions completions{context == Context::string ? start : start + parent.size()};
  if (context == Context::string) {
    completions.choices = in_string(text.substr(0, start), path);
  } else if (context == Context::code && path.starts_with("op.")) {
    completions.choices = complete_mnemonic(to_mnemonic(path.substr(3)));
    for (Completion& choice : completions.choices) choice.text = to_lua_word(choice.text);
  } else if (context == Context::code) {
    completions.choices = members_of(parent, names);
  }
  const std::string_view typed = text.substr(completions.start, cursor - completions.start);
  std::erase_if(completions.choices,
                [&](const Completion& choice) { return !choice.text.starts_with(typed); });
  return completions;
}

std::optional<std::string> hover_lua(std::string_view text, std::size_t offset,
                                     std::span<const ScriptName> names) {
  if (offset >= text.size() || !is_path_character(text[offset])) return std::nullopt;
  std::size_t end = offset + 1;
  while (end < text.size() && is_path_character(text[end])) ++end;
  const std::size_t start = path_start(text, end);
  const std::string_view whole = text.substr(start, end - start);
  // Up to the end of the word under the pointer.
  const std::string_view path = whole.substr(0, whole.find('.', offset - start + 1));

  const Context context = context_at(text, offset);
  if (context != Context::code) {
    return context == Context::string ? explain_special(whole) : std::nullopt;
  }
  if (path.starts_with("op.")) {
    return explain_mnemonic(to_mnemonic(whole.substr(3)), to_mnemonic(path.substr(3)).size() - 1);
  }
  if (const auto name = std::ranges::find(names, path, &ScriptName::name); name != names.end()) {
    return name->detail;
  }
  if (const auto word = std::ranges::find(vocabulary, path, &Word::name);
      word != vocabulary.end()) {
    return std::string(word->help);
  }
  const std::size_t last = path.rfind('.') + 1;
  const auto type = takes_type(path.substr(0, last)) ? parse_type(path.substr(last)) : std::nullopt;
  return type ? std::optional(explain_type(*type)) : std::nullopt;
}

}  // namespace wattlab::ptx::dsl
