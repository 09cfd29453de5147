#pragma once

#include <stop_token>
#include <string>
#include <vector>

#include "core/language/program.h"
#include "core/ptx/dsl/lua/script.h"

namespace wattlab::lab {

struct StreamLayout {
  std::string name;
  /// Of one record.
  std::size_t size = 0;
  std::vector<ptx::dsl::StreamField> fields;
  /// Every record, or why they could not be packed.
  Result<std::vector<std::byte>> packed;
};

/// What an editor shows beside a source that is compiled to PTX.
struct Preview {
  /// Empty if the source did not get that far. It is kept where the checker refuses it.
  std::string ptx;
  /// For each line of the PTX, the lines of the source that made it, innermost first.
  std::vector<std::vector<int>> origins;
  Diagnostics diagnostics;
  std::vector<StreamLayout> streams;
  std::vector<ptx::dsl::ScriptName> names;
};

/// Generates and checks, with no device.
Preview preview_lua(const Source& source, const Params& params, const std::stop_token& stop = {});

}  // namespace wattlab::lab
