#pragma once

#include "core/jit/ptx/runtime/in_flight.h"
#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {

/// Tells the sanitizer that what the thread has done so far is published.
void release(Translator& t);
/// The Atomic that the instruction names, or -1.
int reduction_of(const Translator& t);

/// st.async and red.async.
void store_async(Translator& t);
/// fence.proxy and membar.proxy.
void fence_between_proxies(Translator& t);
/// Tells the sanitizer of a `commit_group`, a `wait_group` or a `wait_all`.
void note_groups(Translator& t, Queue queue);

}  // namespace wattlab::jit::simt
