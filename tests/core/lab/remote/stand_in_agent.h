#pragma once

#include "core/base/files.h"

namespace wattlab::testing {

/// Plays a prefix together with the agent behind it. The nth link to start takes the nth line of
/// `folder`/nodes, or the last: "HOST CARD UUID MANNER". The manners are
///   honest    measures each point as taking `n` seconds
///   patient   the same, once two GPUs have had a job
///   twin      the same, with a second GPU like the first
///   fragile   drops the link when it gets the point n=2
///   liar      names the file `folder`/secret, and sends escape sequences and a file to save
///   skewed    has a clock that is a year ahead, and a GPU that draws 100 W
///   babbling  answers a job with text
/// A job fails if another is running on the GPU with that UUID.
int play_agent(const fs::path& folder);

}  // namespace wattlab::testing
