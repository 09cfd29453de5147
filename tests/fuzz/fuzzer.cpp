// The libFuzzer program. The variable WATTLAB_FUZZ names its entry; `run` sets it.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "tests/fuzz/entries.h"

namespace {

using wattlab::fuzz::Entry;

const Entry& chosen_entry() {
  const char* name = std::getenv("WATTLAB_FUZZ");
  const auto entries = wattlab::fuzz::entries();
  const auto found = std::ranges::find(entries, name != nullptr ? name : "", &Entry::name);
  if (found != entries.end()) return *found;
  fmt::print(stderr, "set WATTLAB_FUZZ to the name of a folder in tests/fuzz/inputs\n");
  std::_Exit(2);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Entry& entry = chosen_entry();
  if (const auto fed = entry.feed({reinterpret_cast<const char*>(data), size}); !fed) {
    fmt::print(stderr, "{}\n", fed.error().text());
    std::abort();
  }
  return 0;
}
