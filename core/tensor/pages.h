#pragma once

#include <cstddef>
#include <span>

namespace wattlab {

/// Asks for huge pages under a large block that is not yet touched. Faulting it in by small pages
/// would take several times as long as filling it.
void prefer_huge_pages(std::span<std::byte> block);

/// Copies, and gives the pages of `from` back to the system as it goes, so that the two together
/// never take much more memory than one. The contents of `from` are lost.
void move_bytes(std::span<std::byte> from, std::span<std::byte> to);

}  // namespace wattlab
