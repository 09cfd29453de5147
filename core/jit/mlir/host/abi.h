#pragma once

#include <string>
#include <vector>

#include "core/kernel/signature.h"

namespace wattlab::jit {

/// A parameter or result, with what the calling convention needs to know of it.
struct Slot {
  Parameter parameter;
  /// Its elements are `index`, whose width the compiler chooses.
  bool is_index = false;
  /// The strides that its type fixes; `dynamic_size` for one that is free.
  Shape strides;
};

/// How to call an entry once it is lowered to LLVM.
struct Abi {
  std::string name;
  Location location;
  std::vector<Slot> parameters;
  std::vector<Slot> results;
  int index_bits = 64;

  Signature signature() const;
  /// The type of a slot's elements in memory.
  ElementType stored_type(const Slot& slot) const;
  /// The number of parameters once each memref is spread into its fields.
  std::size_t lowered_parameter_count() const;
};

Shape row_major_strides(const Shape& shape);

/// Declares the entry's C interface. `libraries` are what a program has to link besides.
std::string c_header(const Abi& abi, const std::vector<std::string>& libraries);

}  // namespace wattlab::jit
