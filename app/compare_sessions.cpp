#include "app/compare_sessions.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "app/terminal.h"
#include "core/base/text.h"
#include "core/record/describe.h"
#include "core/record/run_json.h"
#include "core/runner/untrusted.h"
#include "core/session/comparison.h"
#include "core/session/store.h"

namespace wattlab::app {
namespace {

using Json = nlohmann::ordered_json;
using session::DevicePair;
using session::Pair;

/// A session may come from anyone, and must not steer the terminal.
std::string printable(std::string_view text) {
  std::string plain = lab::plain_text(text);
  std::ranges::replace(plain, '\n', ' ');
  return plain;
}

std::string title_of(const Pair& pair) {
  std::vector<std::string> devices;
  for (const auto& side : pair.sides) {
    if (side && !side->device.empty() && std::ranges::count(devices, side->device) == 0) {
      devices.push_back(side->device);
    }
  }
  std::string title = pair.name;
  if (!pair.params.empty()) title += ' ' + lab::describe_params(pair.params);
  if (!devices.empty()) title += " on " + devices.front();
  if (devices.size() > 1) title += " and " + devices.back();
  return printable(title);
}

std::string describe(const std::string& a, const std::string& b, const lab::Ratio& ratio,
                     std::string_view quantity) {
  return fmt::format("{} → {}: {} (B/A = {:#.4g})", a, b, describe_change(ratio, quantity),
                     ratio.value);
}

void print_pair(const Pair& pair) {
  if (!pair.is_matched()) {
    return fmt::print("{} {}: only in {}{}\n", pair.went_wrong() ? "✗" : "–", title_of(pair),
                      pair.sides[0] ? 'A' : 'B', pair.went_wrong() ? ", where it failed" : "");
  }
  const lab::Run& a = *pair.sides[0];
  const lab::Run& b = *pair.sides[1];
  fmt::print("{} {}\n", pair.went_wrong() ? "✗" : lab::assess(b).mark(), title_of(pair));
  if (const std::string why = why_not_comparable(a, b); !why.empty())
    print_field("not compared", why);
  if (pair.time) print_field("time", describe(time_text(a), time_text(b), *pair.time, "time"));
  if (pair.energy) {
    print_field("energy", describe(energy_text(a), energy_text(b), *pair.energy, "energy"));
  }
  // A program is no kernel, and has no device or verdict of its own.
  if (a.device.empty()) return;
  for (const auto& [label, text] : describe(assess(a), assess(b)))
    print_field(label, printable(text));
}

void print_device(const DevicePair& device) {
  fmt::print("{}\n", printable(device.id));
  for (const std::size_t i : {0, 1}) {
    const auto& side = device.sides[i];
    std::string text = side ? "no power was read" : "absent";
    if (side && side->power) {
      const telemetry::Summary& power = *side->power;
      text = fmt::format("{} mean, {} peak, {} in {}", to_string(Watts(power.mean())),
                         to_string(Watts(power.peak)), to_string(Joules(power.integral)),
                         to_string(power.covered));
    }
    if (side && !side->name.empty()) text += fmt::format(" ({})", printable(side->name));
    print_field(i == 0 ? "A" : "B", text);
  }
}

void print_comparison(const session::SessionComparison& comparison,
                      const std::array<std::string, 2>& files) {
  fmt::print("A  {}\nB  {}\n\n", files[0], files[1]);
  std::ranges::for_each(comparison.pairs, print_pair);
  if (std::ranges::any_of(comparison.pairs, [](auto& pair) { return pair.time.has_value(); })) {
    fmt::print("These were not measured in turns, so a machine's drift can look like a change.\n");
  }
  if (!comparison.pairs.empty()) fmt::print("\n");
  std::ranges::for_each(comparison.devices, print_device);
}

Json to_json(const std::optional<lab::Ratio>& ratio) {
  return ratio ? public_json(*ratio) : Json();
}

Json to_json(const std::optional<lab::Run>& run) {
  if (!run) return {};
  const auto& measured = run->measurement;
  return {{"status", status_name(run->status)},
          {"device", run->device.empty() ? Json() : Json(run->device)},
          {"emulated", run->report.emulated},
          {"time_ms", measured ? Json(to_milliseconds(measured->time.median)) : Json()},
          {"energy_mj",
           measured && measured->energy ? Json(measured->energy->per_launch.value * 1e3) : Json()}};
}

Json to_json(const std::optional<DevicePair::Side>& side) {
  if (!side) return {};
  const auto& power = side->power;
  return {{"name", side->name},
          {"mean_power_w", power ? Json(power->mean()) : Json()},
          {"peak_power_w", power ? Json(power->peak) : Json()},
          {"energy_j", power ? Json(power->integral) : Json()},
          {"covered_s", power ? Json(power->covered.count()) : Json()}};
}

Json to_json(const session::SessionComparison& comparison,
             const std::array<std::string, 2>& files) {
  const bool went_wrong = std::ranges::any_of(comparison.pairs, &Pair::went_wrong);
  Json json{{"status", went_wrong ? "mismatch" : "ok"},
            {"a", files[0]},
            {"b", files[1]},
            {"runs", Json::array()},
            {"devices", Json::array()}};
  for (const Pair& pair : comparison.pairs) {
    json["runs"].push_back({{"name", pair.name},
                            {"params", lab::public_json(pair.params)},
                            {"a", to_json(pair.sides[0])},
                            {"b", to_json(pair.sides[1])},
                            {"time_ratio", to_json(pair.time)},
                            {"energy_ratio", to_json(pair.energy)}});
  }
  for (const auto& [id, sides] : comparison.devices) {
    json["devices"].push_back({{"id", id}, {"a", to_json(sides[0])}, {"b", to_json(sides[1])}});
  }
  return json;
}

Result<session::SessionComparison> compare_files(const std::array<std::string, 2>& files,
                                                 bool needs_times) {
  for (const std::string& file : files) {
    if (session::is_session_path(file)) continue;
    return fail(Location{file},
                "a session can be compared only with another session; "
                "`wattlab run --record` makes one of an experiment");
  }
  const session::Session a = TRY(session::load(files[0]));
  session::SessionComparison comparison = session::compare(a, TRY(session::load(files[1])));
  const auto is_judged = [](const Pair& pair) { return pair.time || pair.went_wrong(); };
  if (needs_times && std::ranges::none_of(comparison.pairs, is_judged)) {
    return fail(
        "--fail-above has nothing to judge: the sessions have no measured runs of the same "
        "name and parameters that were measured alike");
  }
  return comparison;
}

}  // namespace

ExitCode compare_sessions(const std::array<std::string, 2>& files, std::optional<double> fail_above,
                          bool json) {
  const auto comparison = compare_files(files, fail_above.has_value());
  if (!comparison) return report(comparison.error(), json);
  const auto too_slow = std::ranges::count_if(comparison->pairs, [&](const Pair& pair) {
    return fail_above && is_slower_by(pair.time, Percent(*fail_above));
  });
  if (json) {
    Json object = to_json(*comparison, files);
    if (fail_above) object["above_limit"] = too_slow > 0;
    fmt::print("{}\n", lab::dump_json(object));
  } else {
    print_comparison(*comparison, files);
    if (too_slow > 0) {
      fmt::print("✗ B is more than {}% slower than A in {}\n", *fail_above,
                 counted(static_cast<std::size_t>(too_slow), "run"));
    }
  }
  const bool went_wrong = std::ranges::any_of(comparison->pairs, &Pair::went_wrong);
  return too_slow > 0 || went_wrong ? ExitCode::failed : ExitCode::done;
}

}  // namespace wattlab::app
