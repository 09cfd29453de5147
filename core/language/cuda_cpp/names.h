#pragma once

#include <string>
#include <string_view>

#include "core/kernel/signature.h"

namespace wattlab::lab {

/// "saxpy" for "_Z5saxpyifPKfPf", "sum<float>" for an instance of a template. A name that is not
/// mangled stays as it is.
std::string plain_name(const std::string& symbol);

/// Adds what the C++ declaration says and PTX does not: the parameters' names, which of them are
/// pointers, and to what. Nothing changes where the declaration is not plain to read.
void read_declaration(std::string_view text, Signature& entry);

}  // namespace wattlab::lab
