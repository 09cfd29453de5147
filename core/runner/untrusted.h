#pragma once

#include <string>
#include <string_view>

#include "core/base/units.h"

namespace wattlab::lab {

/// Both are held to the limits below, since a kernel can overwrite its runner's memory. The text
/// of another machine is made plain too.
enum class Sender { runner, other_machine };

inline constexpr std::size_t max_wire_depth = 48;
/// Numbers, texts, lists and tables in one payload.
inline constexpr std::size_t max_wire_items = 8'000'000;
/// Of another machine's names, labels and reasons. Longer ones are cut.
inline constexpr std::size_t max_wire_name_bytes = 4096;

/// Valid UTF-8 with no escape sequence, and no control character but line feeds, tabs and `keep`.
std::string plain_text(std::string_view text, char keep = '\n');

}  // namespace wattlab::lab
