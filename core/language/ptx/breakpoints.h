#pragma once

#include "core/kernel/debug.h"
#include "core/language/ptx/line_map.h"
#include "core/ptx/syntax.h"

namespace wattlab::lab {

/// Translates between the user's lines and those of the PTX, for the debugger.
struct DebugLines {
  const Source& ptx;
  const ptx::Module& module;
  /// Null if the PTX has no source.
  const LineMap* origins = nullptr;
  /// The source is what is run, and not the PTX.
  bool is_generated = false;

  /// The request's own, with the front end's part filled in.
  Result<DebugRequest> resolve(const CompileRequest& request) const;
  /// Gives a stop its places in the user's files.
  void place(StoppedWarp& stop) const;
};

}  // namespace wattlab::lab
