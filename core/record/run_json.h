#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/record/ratio.h"
#include "core/record/run.h"

namespace wattlab::lab {

/// The object that `--json` prints. Its field names are a public interface.
nlohmann::ordered_json public_json(const Run& run);
nlohmann::ordered_json public_json(const Params& params);
nlohmann::ordered_json public_json(const Ratio& ratio);
/// An unavailable device and a stopped run are "error".
std::string_view status_name(RunStatus status);

/// Null for an empty text.
nlohmann::ordered_json text_or_null(const std::string& text);

/// One line. Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const nlohmann::ordered_json& value);

}  // namespace wattlab::lab
