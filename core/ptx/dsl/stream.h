#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/ptx/dsl/builder.h"

namespace wattlab::ptx::dsl {

inline constexpr std::size_t max_stream_bytes = 64 << 10;

struct StreamField {
  std::string expression;
  Type type = Type::u32;
  std::size_t offset = 0;
  /// Where it was first asked for.
  Line line;
};

struct StreamLoad {
  Name destination;
  std::string expression;
};

/// Lays out a struct of host values as a kernel asks for them. What an expression means is up to
/// the caller of `pack`.
class Stream {
 public:
  explicit Stream(std::string name, const Line& line = {});
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;

  /// An entry that loads from the stream depends on this.
  const Fragment& fragment() const { return fragment_; }

  /// Emits one load of 1, 2 or 4 values of one size from the struct at address `base`.
  void get(Builder& builder, const Operand& base, std::span<const StreamLoad> loads);
  /// The final size, usable before it is known.
  const Deferred& size() const { return size_; }

  /// A multiple of 16.
  std::size_t size_in_bytes() const { return used_.size(); }
  /// In the order in which they were asked for.
  const std::vector<StreamField>& fields() const { return fields_; }

  using Evaluate = std::function<Result<Number>(const StreamField&)>;
  /// Appends one record. Padding is zero. A failure has the line of its field.
  Status pack(const Evaluate& evaluate, std::vector<std::byte>& into) const;

 private:
  void clear();
  std::size_t place(std::span<const StreamLoad> loads, const Line& line);
  bool holds(std::size_t offset, std::span<const StreamLoad> loads) const;

  Fragment fragment_;
  Deferred size_;
  std::vector<StreamField> fields_;
  /// For each byte, the index of its field.
  std::vector<int> used_;
};

}  // namespace wattlab::ptx::dsl
