#include <algorithm>
#include <ranges>
#include <set>

#include "core/base/text.h"
#include "core/record/layer_text.h"
#include "ui/report/findings.h"
#include "ui/report/sections.h"
#include "ui/report/wording.h"

namespace wattlab::ui::report {
namespace {

using session::StoredRun;

bool has_layers(const StoredRun& stored) {
  return stored.run.report.layers && !stored.run.report.layers->layers.empty();
}

std::string place_of(const StoredRun& stored, const ProfileFinding& finding) {
  const fs::path file = finding.file.empty() ? stored.run.source : finding.file;
  return fmt::format("{}:{}", brief(file.filename().string(), 40), finding.line);
}

/// Empty unless the session holds that line.
std::string code_at(const StoredRun& stored, const ProfileFinding& finding) {
  if (!stored.job.text || !(finding.file.empty() || finding.file == stored.run.source)) return {};
  const std::vector<std::string_view> lines = split(*stored.job.text, '\n');
  return finding.line >= 1 && finding.line <= std::ssize(lines) ? brief(lines[finding.line - 1])
                                                                : "";
}

void add_profile(const StoredRun& stored, Blocks& blocks) {
  Table table{{{"Line"}, {"Finding"}}};
  for (const ProfileFinding& finding : stored.findings) {
    table.rows.push_back({{to_qt(place_of(stored, finding)), to_qt(brief(finding.sentence, 600))},
                          std::nullopt,
                          to_qt(code_at(stored, finding))});
  }
  add_table(std::move(table), blocks);
  blocks.emplace_back(
      Paragraph{"The costliest is first. They were counted in one launch on the CPU.", true});
}

/// In the model's order. Of many: the costliest, and the first that overflows or drifts.
std::set<const Layer*> layers_to_list(const LayerProfile& profile) {
  constexpr std::size_t most = 40;
  std::vector<const Layer*> by_time;
  by_time.reserve(profile.layers.size());
  for (const Layer& layer : profile.layers) by_time.push_back(&layer);
  std::ranges::sort(by_time, std::greater(), &Layer::time);
  std::set<const Layer*> listed{profile.first_overflow(), profile.first_drift()};
  listed.erase(nullptr);
  for (const Layer* layer : by_time) {
    if (listed.size() < most) listed.insert(layer);
  }
  return listed;
}

void add_layer_table(const LayerProfile& profile, Blocks& blocks) {
  const bool all_finite = profile.first_overflow() == nullptr;
  Table table{{{"Layer"},
               {"Op"},
               {"Time", true},
               {"Share", true},
               {all_finite ? "Min" : "Finite min", true},
               {all_finite ? "Max" : "Finite max", true},
               {"Inf/NaN", true},
               {"Drift", true},
               {"ANE"}}};
  const Seconds total = profile.total_time();
  for (const Layer* layer : layers_to_list(profile)) {
    const auto end = [&](double ValueRange::* which) {
      return layer->range ? QString::number((*layer->range).*which, 'g', 4) : QString();
    };
    Table::Row& row = table.rows.emplace_back(Table::Row{
        {to_qt(brief(layer->name, 40)), to_qt(brief(layer->op, 30)), to_qt(lab::time_text(*layer)),
         total > Seconds(0) ? QString::number(100 * (layer->time / total), 'f', 1) + '%' : "",
         end(&ValueRange::min), end(&ValueRange::max),
         layer->nonfinite > 0 ? QString::number(layer->nonfinite) : "",
         to_qt(format_drift(layer->drift)), to_qt(to_string(layer->ane))}});
    if (layer->drift >= notable_drift) row.tone = Tone::warning;
    if (layer->overflows()) row.tone = Tone::bad;
  }
  std::string caption = lab::explain(profile);
  if (table.rows.size() < profile.layers.size()) {
    caption += fmt::format(
        " These are {} of {} layers: the slowest, and the first to overflow or drift. An export "
        "to .json has them all.",
        table.rows.size(), profile.layers.size());
  }
  blocks.emplace_back(Paragraph{to_qt(sentence(brief(summarize(profile), 600)))});
  add_table(std::move(table), blocks);
  blocks.emplace_back(Paragraph{to_qt(caption), true});
}

template <typename Wanted>
std::vector<const StoredRun*> runs_with(const session::Session& session, const Wanted& wanted) {
  std::vector<const StoredRun*> runs;
  for (const StoredRun& run : session.runs) {
    if (wanted(run)) runs.push_back(&run);
  }
  return runs;
}

}  // namespace

void add_profiles(const session::Session& session, Blocks& blocks) {
  const auto all = runs_with(session, [](const StoredRun& run) { return !run.findings.empty(); });
  for (const StoredRun* run :
       all | std::views::drop(skip_early(all.size(), 12, "profiles", blocks))) {
    blocks.emplace_back(Heading{to_qt(run->name), true});
    add_profile(*run, blocks);
  }
}

void add_layers(const session::Session& session, Blocks& blocks) {
  const auto all = runs_with(session, has_layers);
  for (const StoredRun* run : all | std::views::drop(skip_early(all.size(), 4, "models", blocks))) {
    blocks.emplace_back(Heading{to_qt(run->name), true});
    add_layer_table(*run->run.report.layers, blocks);
  }
}

std::vector<Conclusion> profile_findings(const session::Session& session) {
  std::vector<Conclusion> all;
  for (const StoredRun& stored : std::views::reverse(session.runs)) {
    if (all.size() == most_findings) break;
    if (!stored.findings.empty()) {
      const ProfileFinding& worst = stored.findings.front();
      all.push_back(
          finding(fmt::format("{} loses most at {}.", stored.name, place_of(stored, worst)),
                  {brief(worst.sentence, 600)}, Tone::warning));
    } else if (has_layers(stored)) {
      const LayerProfile& profile = *stored.run.report.layers;
      const bool overflows = profile.first_overflow() != nullptr;
      const bool drifts = profile.first_drift() != nullptr;
      const char* outcome =
          drifts ? "drifts from its f32 version" : "stays close to its f32 version";
      all.push_back(finding(fmt::format("{} {}.", stored.name, overflows ? "overflows" : outcome),
                            {sentence(brief(summarize(profile), 600))},
                            overflows || drifts ? Tone::warning : Tone::accent));
    }
  }
  return all;
}

}  // namespace wattlab::ui::report
