// The libFuzzer program. The variable WATTLAB_FUZZ names its entry; `run` sets it.

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <cstdlib>
#include <random>
#include <ranges>
#include <vector>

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

/// The runs of letters and digits that are numbers, or those that are not.
std::vector<std::string_view> words_of(std::string_view text, bool numbers) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::vector<std::string_view> words;
  for (const auto* at = text.begin(); (at = std::find_if(at, text.end(), is_word)) != text.end();) {
    const std::string_view word(at, std::find_if_not(at, text.end(), is_word));
    if ((word[0] <= '9') == numbers) words.push_back(word);
    at = word.end();
  }
  return words;
}

/// Changes a number to one at an edge, or a word to another of the text, here or everywhere. Unlike
/// a change of bytes, this mostly leaves the grammar whole, and so reaches the checks of meaning.
std::string with_a_word_changed(std::string_view text, std::minstd_rand& random) {
  static constexpr auto edges = std::to_array<std::string_view>(
      {"0", "1", "2", "-1", "33", "65536", "2147483647", "-2147483648", "4294967296", "1e300",
       "4611686018427387904", "9223372036854775807", "-9223372036854775808"});
  const auto pick = [&](const auto& all) { return all[random() % all.size()]; };
  const bool number = random() % 2 == 0;
  const bool everywhere = random() % 3 == 0;
  const std::vector<std::string_view> words = words_of(text, number);
  std::string changed(text);
  if (words.empty()) return changed;
  const std::string_view old_word = pick(words);
  const std::string_view new_word = number ? pick(edges) : pick(words);
  for (const std::string_view word : std::views::reverse(words)) {
    if (everywhere ? word == old_word : word.data() == old_word.data()) {
      changed.replace(word.data() - text.data(), word.size(), new_word);
    }
  }
  return changed;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these names are libFuzzer's.
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  if (random() % 2 == 0) return LLVMFuzzerMutate(data, size, room);
  const std::string changed =
      with_a_word_changed({reinterpret_cast<const char*>(data), size}, random);
  return changed.copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Entry& entry = chosen_entry();
  if (const auto fed = entry.feed({reinterpret_cast<const char*>(data), size}); !fed) {
    fmt::print(stderr, "{}\n", fed.error().text());
    std::abort();
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
