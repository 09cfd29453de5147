#pragma once

#include <string>

#include "core/ptx/syntax.h"

namespace wattlab::ptx::dsl {

/// What `.target` and `.version` say.
struct Target {
  std::string architecture = "sm_75";
  std::string version = "7.8";
};

/// The oldest architecture that has an instruction, as 80 for sm_80, and 75 at the least. It
/// knows the common additions; a module that needs more says so with Builder::set_target.
int oldest_architecture(const Mnemonic& mnemonic);
/// `is_specific` is as for needs_specific_target.
Target target_for(int architecture, bool is_specific);

}  // namespace wattlab::ptx::dsl
