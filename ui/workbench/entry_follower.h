#pragma once

#include <map>

#include "core/experiment/experiment.h"
#include "core/kernel/kernel.h"

namespace wattlab::ui {

/// What the latest check found in the source.
struct Declarations {
  Description source;
  /// Of the first launch.
  std::optional<Signature> entry;
};

/// Whether other launches or variants take the arguments too, so that no one signature rules them.
bool shares_arguments(const lab::Experiment& experiment);

/// Keeps an experiment's arguments in step with a signature that is being edited, unless they are
/// shared.
class EntryFollower {
 public:
  /// Takes the entries of the latest check. True if anything shown has to be reloaded.
  bool follow(lab::Experiment& experiment, const Description& description);

  Declarations declarations() const { return {source_, entry_}; }
  const std::optional<Signature>& entry() const { return entry_; }

 private:
  void rearrange(lab::Experiment& experiment, const Signature& entry);

  Description source_;
  std::optional<Signature> entry_;
  /// By parameter name, so that a parameter that is deleted and typed again loses nothing.
  std::map<std::string, lab::ValueSpec> remembered_;
  /// What is expected of one entry says nothing of another.
  std::map<std::string, std::vector<lab::ValueSpec>> results_by_entry_;
};

}  // namespace wattlab::ui
