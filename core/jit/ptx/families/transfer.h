#pragma once

#include <vector>

#include "core/jit/ptx/translate/translator.h"

namespace wattlab::jit::simt {

/// One instruction's way to memory. Where the addresses have a simple pattern, or turn out to be
/// consecutive, and are in bounds, it is a few vector moves. All else, and every observed access,
/// goes through a helper.
class Transfer {
 public:
  /// For `count` elements of `size` bytes.
  Transfer(Translator& t, const Address& address, std::uint32_t size, std::uint32_t count = 1);

  Site& site() { return site_; }
  /// For the active lanes, unless `lanes` says which.
  std::vector<Lanes> load(llvm::Value* lanes = nullptr);
  void store(const std::vector<Lanes>& values);
  /// Passes the address to a helper.
  void call(Helper* helper, llvm::Value* lanes = nullptr);

 private:
  /// Memory that may be used directly if `safe` holds.
  struct Direct {
    llvm::Value* safe = nullptr;
    /// Where the host has the first lane of each run of lanes. A pattern is one run.
    std::vector<llvm::Value*> starts;
    /// Of the first lane, in its space.
    llvm::Value* offset = nullptr;
  };

  bool in_frame() const;
  bool has_simple_pattern(bool repeats) const;
  bool is_unobserved() const;
  int likely_run() const;
  Direct find_direct();
  Direct find_run(llvm::Value* first);
  void prefetch(const Direct& direct);
  std::optional<std::vector<Lanes>> load_sanitized(llvm::Value* lanes);
  llvm::Value* place(const Direct& direct, int lane, std::int64_t offset = 0);
  llvm::Value* load_directly(const Direct& direct, std::uint32_t element);
  void store_directly(const Direct& direct, const Lanes& value);
  std::vector<Lanes> load_by_helper(llvm::Value* lanes);
  void store_by_helper(const std::vector<Lanes>& values);

  Translator& t_;
  Builder& builder_;
  Address address_;
  Site& site_;
  llvm::Type* element_;
  Pattern pattern_{};
};

}  // namespace wattlab::jit::simt
