#pragma once

namespace wattlab::lab {

/// How the window shows an output.
enum class View { table, image, density };

}  // namespace wattlab::lab
