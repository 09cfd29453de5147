#pragma once

#include <string>
#include <vector>

#include "core/ptx/dsl/fragment.h"
#include "core/ptx/dsl/operand.h"

namespace wattlab::ptx::dsl {

struct GeneratedEntry {
  std::string name;
  Line line;
  std::vector<EntryParameter> params;
  /// Dependencies first.
  std::vector<DeviceHook> device_inits;
  /// Set for a test.
  TestCall call;
};

/// A module as the builder leaves it.
struct Generated {
  std::string text;
  /// One for each line of the text.
  std::vector<Origin> origins;
  std::vector<GeneratedEntry> entries;
  /// Those at module scope.
  std::vector<Name> variables;

  const GeneratedEntry* find_entry(std::string_view name) const {
    for (const GeneratedEntry& entry : entries) {
      if (entry.name == name) return &entry;
    }
    return nullptr;
  }
};

}  // namespace wattlab::ptx::dsl
