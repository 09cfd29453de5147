#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace wattlab::lab {

/// "saxpy" for "_Z5saxpyifPKfPf", "sum<float>" for an instance of a template. A name that is not
/// mangled stays as it is.
std::string plain_name(const std::string& symbol);
/// With the parameters' types, which tell overloads apart: "saxpy(int, float*)".
std::string full_name(const std::string& symbol);
/// "sum" for "ns::sum<float>".
std::string_view bare_name(std::string_view name);
/// Whether they differ only in spaces.
bool is_same_name(std::string_view a, std::string_view b);
/// Whether a kernel or a variable is one that the toolkit declares for itself.
bool is_library_name(std::string_view name);

/// The text with `name_of` applied to each mangled name in it.
std::string replace_symbols(std::string_view text,
                            const std::function<std::string(const std::string&)>& name_of);

}  // namespace wattlab::lab
