#include "core/ptx/parser/scopes.h"

#include <ranges>

#include "core/base/text.h"

namespace wattlab::ptx {
namespace {

struct Numbered {
  std::string_view stem;
  std::uint32_t number;
};

std::optional<Numbered> split_number(std::string_view name) {
  std::size_t stem = name.size();
  while (stem > 0 && name[stem - 1] >= '0' && name[stem - 1] <= '9') --stem;
  const auto number = parse_integer<std::uint32_t>(name.substr(stem));
  if (!number) return std::nullopt;
  return Numbered{name.substr(0, stem), *number};
}

template <typename Stacks>
void unbind(Stacks& stacks, const std::vector<std::string_view>& names) {
  for (const std::string_view name : names) {
    const auto found = stacks.find(name);
    found->second.pop_back();
    if (found->second.empty()) stacks.erase(found);
  }
}

SymbolKind symbol_kind(const Variable& variable) {
  return variable.space == Space::reg ? SymbolKind::reg : SymbolKind::variable;
}

}  // namespace

void Scopes::open() { scopes_.emplace_back(); }

void Scopes::close() {
  unbind(names_, scopes_.back().names);
  unbind(runs_, scopes_.back().runs);
  scopes_.pop_back();
}

SymbolId Scopes::declare(const Symbol& symbol) {
  const auto id = static_cast<SymbolId>(symbols_.size());
  symbols_.push_back(symbol);
  names_[symbol.name].push_back({depth(), id});
  Scope& scope = scopes_.back();
  scope.names.push_back(symbol.name);
  if (const auto numbered = symbol.variable != nullptr ? split_number(symbol.name) : std::nullopt) {
    const std::pair place(numbered->number, symbol.position);
    auto& lowest = scope.lowest.try_emplace(numbered->stem, place).first->second;
    lowest = std::min(lowest, place);
  }
  return id;
}

void Scopes::declare_run(const Variable& run, int function) {
  runs_[run.name].push_back({depth(), function, &run});
  scopes_.back().runs.push_back(run.name);
}

std::optional<Position> Scopes::clash(const Variable& run) const {
  const auto runs = runs_.find(run.name);
  if (runs != runs_.end() && runs->second.back().depth == depth()) {
    return runs->second.back().variable->position;
  }
  const auto single = scopes_.back().lowest.find(run.name);
  if (single != scopes_.back().lowest.end() && single->second.first < *run.count) {
    return single->second.second;
  }
  return std::nullopt;
}

SymbolId Scopes::find(std::string_view name, int outermost) {
  const auto numbered = split_number(name);
  Run* nearest = nullptr;
  if (const auto runs = numbered ? runs_.find(numbered->stem) : runs_.end(); runs != runs_.end()) {
    for (Run& run : runs->second) {
      if (run.depth >= outermost && numbered->number < *run.variable->count) nearest = &run;
    }
  }
  // Only a name in a scope further in can hide a run.
  const int floor = nearest == nullptr ? outermost : nearest->depth + 1;
  if (const auto single = floor <= depth() ? names_.find(name) : names_.end();
      single != names_.end() && single->second.back().depth >= floor) {
    return single->second.back().symbol;
  }
  return nearest == nullptr ? no_symbol : member(*nearest, name, numbered->number);
}

SymbolId Scopes::member(Run& run, std::string_view name, std::uint32_t number) {
  if (number >= run.near.size() && number < (run.used + 4) * 8)
    run.near.resize(number + 1, no_symbol);
  if (number < run.near.size() && run.near[number] != no_symbol) return run.near[number];
  const auto known = run.far.find(number);
  const SymbolId id =
      known != run.far.end() ? known->second : static_cast<SymbolId>(symbols_.size());
  (number < run.near.size() ? run.near[number] : run.far[number]) = id;
  if (id == symbols_.size()) {
    ++run.used;
    symbols_.push_back({.name = name,
                        .kind = symbol_kind(*run.variable),
                        .position = run.variable->position,
                        .variable = run.variable,
                        .function = run.function});
  }
  return id;
}

const Variable* Scopes::run_like(std::string_view name) const {
  const auto numbered = split_number(name);
  const auto runs = runs_.find(numbered ? numbered->stem : name);
  return runs == runs_.end() ? nullptr : runs->second.back().variable;
}

std::vector<std::string_view> Scopes::some_names() const {
  constexpr std::size_t limit = 2000;
  std::vector<std::string_view> names;
  for (const Scope& scope : std::views::reverse(scopes_)) {
    for (const std::string_view name : scope.names) {
      if (names.size() == limit) return names;
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace wattlab::ptx
