#pragma once

#include <functional>
#include <memory>
#include <string>

#include "core/jit/ptx/compile.h"

namespace wattlab::jit::simt {

/// All that decides an entry's code. The addresses of a module's variables follow from its text.
struct CodeKey {
  std::string entry;
  Dim3 most_blocks;
  Dim3 block;
  std::size_t shared_bytes = 0;
  bool sanitize = false;
  bool profile = false;
  bool listings = false;
  bool debug = false;
  std::string text;

  bool operator==(const CodeKey&) const = default;
};

/// The code that this process compiled lately for `key`, or else what `make` gives for `module`.
/// A sweep loads one text many times.
Result<std::shared_ptr<const Compiled>> cached(
    CodeKey key, std::shared_ptr<const ptx::Module> module,
    const std::function<Result<std::unique_ptr<Compiled>>()>& make);

}  // namespace wattlab::jit::simt
