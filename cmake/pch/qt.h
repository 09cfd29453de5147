#pragma once

#include "std.h"

#include <QtWidgets>
