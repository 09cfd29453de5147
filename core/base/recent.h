#pragma once

#include <algorithm>
#include <list>

namespace wattlab {

/// The compiled code that was used last. Past either limit the least recently used goes.
template <typename Key, typename Value>
class Recent {
 public:
  /// Null unless there is a value for the key that `usable` accepts.
  const Value* find(const Key& key, const auto& usable) {
    const auto found = std::ranges::find_if(
        entries_, [&](const Entry& entry) { return usable(entry.value) && entry.key == key; });
    if (found == entries_.end()) return nullptr;
    entries_.splice(entries_.begin(), entries_, found);
    return &found->value;
  }

  /// The newest stays, whatever its size.
  const Value& keep(Key key, Value value, std::size_t source_bytes) {
    entries_.push_front({std::move(key), std::move(value), source_bytes});
    std::size_t count = 0;
    std::size_t bytes = 0;
    entries_.remove_if([&](const Entry& entry) {
      bytes += entry.source_bytes;
      ++count;
      return count > max_entries || (count > 1 && bytes > max_source_bytes);
    });
    return entries_.front().value;
  }

  void clear() { entries_.clear(); }

 private:
  static constexpr std::size_t max_entries = 64;
  static constexpr std::size_t max_source_bytes = std::size_t{8} << 20;

  struct Entry {
    Key key;
    Value value;
    std::size_t source_bytes;
  };
  std::list<Entry> entries_;
};

}  // namespace wattlab
