#include "core/ptx/dsl/fragment.h"

#include <algorithm>
#include <unordered_map>

#include "core/ptx/dsl/refusal.h"

namespace wattlab::ptx::dsl {

std::string describe(const Fragment& fragment) {
  if (fragment.name.empty()) return "the fragment" + at_line(fragment.line);
  return fmt::format("'{}'", fragment.name);
}

/// Depth first with a stack of its own, since a chain may be of any length.
class FragmentGraph::Walk {
 public:
  explicit Walk(const FragmentGraph& graph) : graph_(graph) {}

  void visit(const Fragment* root) {
    enter(root);
    while (!path_.empty()) {
      Step& step = path_.back();
      if (step.next < step.deps.size()) {
        enter(step.deps[step.next++]);
        continue;
      }
      finished_[step.fragment] = true;
      order.push_back(step.fragment);
      path_.pop_back();
    }
  }

  std::vector<const Fragment*> order;

 private:
  struct Step {
    const Fragment* fragment;
    std::vector<const Fragment*> deps;
    std::size_t next = 0;
  };

  void enter(const Fragment* fragment) {
    if (fragment == nullptr) refuse("a list of fragments holds a null pointer");
    const auto [known, is_new] = finished_.try_emplace(fragment, false);
    if (!is_new) {
      if (!known->second) refuse_cycle(*fragment);
      return;
    }
    Step step{fragment};
    if (const auto owners = graph_.owners_.find(fragment); owners != graph_.owners_.end()) {
      step.deps = owners->second;
    }
    step.deps.insert(step.deps.end(), fragment->deps.begin(), fragment->deps.end());
    path_.push_back(std::move(step));
  }

  [[noreturn]] void refuse_cycle(const Fragment& start) const {
    std::string cycle;
    for (auto step = std::ranges::find(path_, &start, &Step::fragment); step != path_.end();
         ++step) {
      cycle += describe(*step->fragment) + " -> ";
    }
    refuse_at(start.line, "fragments depend on each other in a cycle: {}{}", cycle,
              describe(start));
  }

  const FragmentGraph& graph_;
  std::vector<Step> path_;
  std::unordered_map<const Fragment*, bool> finished_;
};

FragmentGraph::FragmentGraph(std::span<const Fragment* const> roots, bool with_tests) {
  Walk walk(*this);
  for (const Fragment* root : roots) walk.visit(root);
  // A test may bring in further fragments, which have tests of their own.
  for (std::size_t next = 0; with_tests && next < walk.order.size();) {
    const Fragment* owner = walk.order[next++];
    for (const Fragment* test : owner->tests) {
      if (test == nullptr || !test->body || !test->call) {
        refuse_at(owner->line, "each of the tests of {} needs a body and a call", describe(*owner));
      }
      if (test != owner) owners_[test].push_back(owner);
      walk.visit(test);
    }
  }
  all_ = std::move(walk.order);
}

std::vector<const Fragment*> FragmentGraph::needed_by(const Fragment& entry) const {
  Walk walk(*this);
  walk.visit(&entry);
  return std::move(walk.order);
}

}  // namespace wattlab::ptx::dsl
