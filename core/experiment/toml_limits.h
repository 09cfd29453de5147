#pragma once

#include "core/base/source.h"

namespace wattlab::lab {

/// Refuses TOML that nests too deeply or holds too much, before a tree is built of it. toml++
/// recurses on each part of a dotted key, with no limit of its own.
Status check_toml_limits(const Source& toml);

}  // namespace wattlab::lab
