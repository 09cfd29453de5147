#include "ui/workbench/variants.h"

#include <algorithm>
#include <set>

#include "core/experiment/resolve.h"

namespace wattlab::ui {
namespace {

/// Sizes that are left empty would be the experiment's.
lab::Expressions stated(lab::Expressions sizes) {
  return sizes.empty() ? lab::Expressions{{"1"}} : std::move(sizes);
}

lab::Variant variant_with_every_key(const lab::Experiment& chosen) {
  return {.name = chosen.variant,
          .source = chosen.source,
          .launch = {chosen.entry,
                     stated(chosen.grid),
                     stated(chosen.block),
                     chosen.shared_bytes,
                     {},
                     {},
                     chosen.cluster},
          .launches = chosen.launches,
          .params = chosen.params};
}

void fold_params(const lab::Params& shared, lab::Params& own, lab::Params& chosen) {
  for (const auto& [name, unused] : std::exchange(own, {})) {
    if (auto kept = chosen.extract(name)) own.insert(std::move(kept));
    if (const auto hidden = shared.find(name); hidden != shared.end()) chosen.insert(*hidden);
  }
}

}  // namespace

const lab::Variant* find_variant(const lab::Experiment& whole, std::string_view name) {
  const auto found = std::ranges::find(whole.variants, name, &lab::Variant::name);
  return found == whole.variants.end() ? nullptr : &*found;
}

lab::Experiment with_variant(lab::Experiment whole, std::string_view name) {
  if (!lab::choose_variant(whole, name)) lab::choose_first_variant(whole);
  return whole;
}

void fold_variant(lab::Experiment& whole, lab::Experiment chosen) {
  if (chosen.variant.empty()) {
    whole = std::move(chosen);
    return;
  }
  if (find_variant(whole, chosen.variant) == nullptr) {
    whole.variants.push_back(whole.variants.empty() ? lab::Variant{.name = chosen.variant}
                                                    : variant_with_every_key(chosen));
  }
  chosen.variants = std::move(whole.variants);
  lab::Variant& own =
      *std::ranges::find(chosen.variants, std::exchange(chosen.variant, {}), &lab::Variant::name);
  if (!own.source.empty()) {
    own.source = std::exchange(chosen.source, whole.source);
    own.source_location = std::exchange(chosen.source_location, whole.source_location);
    own.language = std::exchange(chosen.language, whole.language);
  }
  lab::LaunchSpec& launch = own.launch;
  if (!launch.entry.empty() || !own.launches.empty()) {
    own.launches = std::exchange(chosen.launches, whole.launches);
    if (!launch.entry.empty() || own.launches.empty())
      launch.entry = std::exchange(chosen.entry, whole.entry);
  }
  if (!launch.grid.empty()) launch.grid = stated(std::exchange(chosen.grid, whole.grid));
  if (!launch.block.empty()) launch.block = stated(std::exchange(chosen.block, whole.block));
  if (!launch.cluster.empty())
    launch.cluster = stated(std::exchange(chosen.cluster, whole.cluster));
  if (launch.shared_bytes) {
    launch.shared_bytes =
        std::exchange(chosen.shared_bytes, whole.shared_bytes).value_or(lab::Expression{"0"});
  }
  fold_params(whole.params, own.params, chosen.params);
  whole = std::move(chosen);
}

std::vector<std::string> sources_of(const lab::Experiment& whole) {
  std::vector<std::string> sources{whole.source};
  for (const lab::Variant& variant : whole.variants) {
    if (!variant.source.empty()) sources.push_back(variant.source);
  }
  return sources;
}

void for_each_source(lab::Experiment& whole, const std::function<void(std::string&)>& visit) {
  visit(whole.source);
  for (lab::Variant& variant : whole.variants) {
    if (!variant.source.empty()) visit(variant.source);
  }
}

std::vector<fs::path> files_of_all_variants(const lab::Experiment& whole,
                                            std::span<const lab::Params> points) {
  std::set<fs::path> files;
  const auto add = [&](std::string_view variant) {
    for (const lab::JobFile& file :
         lab::list_files({.experiment = with_variant(whole, variant)}, points)) {
      files.insert(file.path);
    }
  };
  if (whole.variants.empty()) add({});
  for (const lab::Variant& variant : whole.variants) add(variant.name);
  return {files.begin(), files.end()};
}

}  // namespace wattlab::ui
