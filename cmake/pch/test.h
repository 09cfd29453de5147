#pragma once

#include "std.h"

#include <QtTest>
#include <nlohmann/json.hpp>
