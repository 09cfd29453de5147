#pragma once

#include <span>

#include "core/ptx/assist.h"
#include "core/ptx/dsl/lua/script.h"

// What an editor asks about a script that may be half typed. `names` are from its latest run.

namespace wattlab::ptx::dsl {

Completions complete_lua(std::string_view text, std::size_t cursor,
                         std::span<const ScriptName> names);
std::optional<std::string> hover_lua(std::string_view text, std::size_t offset,
                                     std::span<const ScriptName> names);

}  // namespace wattlab::ptx::dsl
