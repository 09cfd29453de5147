#include "core/ptx/dsl/scopes.h"

#include <ranges>

#include "core/base/text.h"
#include "core/ptx/dsl/refusal.h"
#include "core/ptx/instructions.h"

namespace wattlab::ptx::dsl {

Scopes::~Scopes() {
  while (!open_.empty()) close();
}

void Scopes::open() {
  labels_.push_back({open_.empty() ? -1 : current()});
  open_.push_back({static_cast<int>(labels_.size()) - 1});
}

void Scopes::close() {
  for (const auto& variable : open_.back().variables) variable->live = false;
  for (const std::string& spelling : open_.back().spellings) taken_.erase(spelling);
  open_.pop_back();
}

std::string Scopes::reserve(const std::string& wanted, int depth) {
  std::string spelling = wanted;
  if (taken_.contains(wanted) || find_special(wanted) || wanted == "WARP_SZ") {
    int& suffix = taken_[wanted];
    do {
      spelling = fmt::format("{}_{}", wanted, ++suffix);
    } while (taken_.contains(spelling));
  }
  taken_.emplace(spelling, 0);
  open_[depth].spellings.push_back(spelling);
  return spelling;
}

Name Scopes::declare(Variable variable, bool bound) {
  Open& scope = open_.back();
  if (const auto earlier = scope.names.find(variable.name); bound && earlier != scope.names.end()) {
    refuse("'{}' is already declared in this scope{}", variable.name,
           earlier->second->line ? "," + at_line(earlier->second->line) : "");
  }
  // Memory may be moved out to module scope, so its spelling stays taken.
  variable.spelling = variable.space == Space::reg     ? reserve("%" + variable.name, depth())
                      : variable.space == Space::param ? reserve(variable.name, depth())
                                                       : reserve(variable.name, 0);
  const auto& declared =
      scope.variables.emplace_back(std::make_shared<Variable>(std::move(variable)));
  if (bound) scope.names[declared->name] = latest_[declared->name] = declared;
  return declared;
}

Name Scopes::find(std::string_view name) const {
  const auto latest = latest_.find(name);
  if (latest == latest_.end()) return nullptr;
  if (latest->second->live) return latest->second;
  for (const Open& scope : std::views::reverse(open_)) {
    if (const auto found = scope.names.find(name); found != scope.names.end()) {
      return found->second;
    }
  }
  return nullptr;
}

Name Scopes::find_gone(std::string_view name) const {
  const auto latest = latest_.find(name);
  return latest == latest_.end() || latest->second->live ? nullptr : latest->second;
}

std::vector<std::string_view> Scopes::visible_names() const {
  std::vector<std::string_view> names;
  for (const Open& scope : open_) {
    for (const auto& [name, variable] : scope.names) names.emplace_back(name);
  }
  return names;
}

std::string Scopes::place_label(const std::string& name, const Line& line) {
  const auto [label, is_new] = labels_[current()].placed.try_emplace(name);
  if (!is_new) {
    refuse("the label '{}' is already placed in this scope{}", name,
           label->second.line ? "," + at_line(label->second.line) : "");
  }
  label->second = {reserve(name, 1), line};
  return label->second.spelling;
}

const std::string* Scopes::find_label(int scope, const std::string& name) const {
  for (; scope >= 0; scope = labels_[scope].parent) {
    const auto& placed = labels_[scope].placed;
    if (const auto label = placed.find(name); label != placed.end()) return &label->second.spelling;
  }
  return nullptr;
}

std::string Scopes::explain_missing_label(int scope, const std::string& name) const {
  for (const Labels& labels : labels_) {
    if (const auto label = labels.placed.find(name); label != labels.placed.end()) {
      return fmt::format("the label '{}'{} is in a scope that this branch is outside of", name,
                         at_line(label->second.line));
    }
  }
  std::vector<std::string_view> visible;
  for (; scope >= 0; scope = labels_[scope].parent) {
    for (const auto& [other, label] : labels_[scope].placed) visible.emplace_back(other);
  }
  return fmt::format("the label '{}' is never placed{}", name, did_you_mean(name, visible));
}

}  // namespace wattlab::ptx::dsl
