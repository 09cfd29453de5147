#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "core/lab/run.h"

namespace wattlab::lab {

/// The object that `--json` prints. Its field names are a public interface.
nlohmann::ordered_json public_json(const Run& run);
nlohmann::ordered_json public_json(const Params& params);

/// One line. Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const nlohmann::ordered_json& value);

}  // namespace wattlab::lab
