#pragma once

// Not lua.hpp, whose extern "C" is for Lua compiled as C. Compiled as C++, Lua has C names in
// Debian 12 and C++ names in Debian 13, and only these headers say which.
#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>
