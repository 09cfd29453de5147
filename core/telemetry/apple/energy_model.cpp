#include "core/telemetry/apple/energy_model.h"

#include <algorithm>
#include <cstring>

#include "core/base/text.h"

namespace wattlab::telemetry::apple {
namespace {

constexpr Seconds frozen_after = 2 * batch_period;
/// In xnu's IOReportElement.
constexpr std::size_t stamp_offset = 24;
constexpr std::array rail_names{"GPU", "CPU", "ANE", "DRAM"};

/// Ultra chips have a channel for each die: "DIE_1_CPU Energy", "ANE0_1".
std::optional<Rail> rail_of(std::string_view channel) {
  if (channel == "GPU Energy") return Rail::gpu;
  if (channel.ends_with("CPU Energy")) return Rail::cpu;
  if (channel.starts_with("ANE")) return Rail::ane;
  if (channel.starts_with("DRAM")) return Rail::dram;
  return std::nullopt;
}

std::optional<double> units_in_a_joule(std::string_view label) {
  if (label == "nJ") return 1e9;
  if (label == "uJ" || label == "\u00B5J" || label == "\u03BCJ") return 1e6;
  if (label == "mJ") return 1e3;
  if (label == "J") return 1;
  return std::nullopt;
}

}  // namespace

EnergyModel::EnergyModel(std::shared_ptr<const Frameworks> frameworks, const Machine& machine)
    : frameworks_(std::move(frameworks)),
      wanted_(frameworks_->own(nullptr)),
      channels_(frameworks_->own(nullptr)),
      subscription_(frameworks_->own(nullptr)),
      sample_(frameworks_->own(nullptr)) {
  if (const Status status = subscribe(machine); !status) {
    tallies_.fill({{absent("IOReport gives no energy: " + status.error().message())}});
    subscription_.reset();
  }
}

Status EnergyModel::subscribe(const Machine& machine) {
  // It exists only in the shared cache, not as a file.
  library_ = TRY(machine.load(override_variable, "/usr/lib/libIOReport.dylib"));
  Ref (*copy_channels)(Ref, Ref, std::uint64_t, std::uint64_t, std::uint64_t) = nullptr;
  Ref (*create_subscription)(Ref, Ref, Ref*, std::uint64_t, Ref) = nullptr;
  TRY(library_.bind(copy_channels, "IOReportCopyChannelsInGroup"));
  TRY(library_.bind(create_subscription, "IOReportCreateSubscription"));
  TRY(library_.bind(create_samples_, "IOReportCreateSamples"));
  TRY(library_.bind(create_delta_, "IOReportCreateSamplesDelta"));
  TRY(library_.bind(channel_name_, "IOReportChannelGetChannelName"));
  TRY(library_.bind(channel_unit_, "IOReportChannelGetUnitLabel"));
  TRY(library_.bind(channel_value_, "IOReportSimpleGetIntegerValue"));

  wanted_.reset(copy_channels(frameworks_->string("Energy Model").get(), nullptr, 0, 0, 0));
  if (!wanted_) return fail(FailureKind::unavailable, "it has no group \"Energy Model\"");
  Ref channels = nullptr;
  subscription_.reset(create_subscription(nullptr, wanted_.get(), &channels, 0, nullptr));
  channels_.reset(channels);
  if (!subscription_ || !channels_)
    return fail(FailureKind::unavailable, "it refused to subscribe");
  return {};
}

RailEnergy EnergyModel::read(Rail rail, Instant now, Seconds max_age) {
  const std::scoped_lock lock(mutex_);
  if (subscription_ && (!sample_ || now - sampled_ >= max_age)) take_sample(now);
  return tally(rail).energy;
}

std::array<Sensed<Joules>, rail_count> EnergyModel::changes_in(Ref delta) const {
  std::array<std::optional<Sensed<Joules>>, rail_count> sums;
  for (const Ref channel : frameworks_->elements(frameworks_->member(delta, "IOReportChannels"))) {
    const std::string name = frameworks_->text(channel_name_(channel));
    const std::optional<Rail> rail = rail_of(name);
    if (!rail) continue;
    std::optional<Sensed<Joules>>& sum = sums[static_cast<std::size_t>(*rail)];
    const std::string label(trim(frameworks_->text(channel_unit_(channel))));
    const std::optional<double> units = units_in_a_joule(label);
    const std::int64_t change = channel_value_(channel, 0);
    if (!sum) sum = Joules();
    if (!units) {
      sum = absent(fmt::format("the channel \"{}\" has the unknown unit \"{}\"", name, label));
    } else if (change < 0) {
      sum = absent("the energy counter was reset");
    } else if (*sum) {
      **sum += Joules(static_cast<double>(change) / *units);
    }
  }
  std::array<Sensed<Joules>, rail_count> changes;
  for (std::size_t rail = 0; rail < rail_count; ++rail) {
    changes[rail] = sums[rail].value_or(
        absent(fmt::format("IOReport has no energy channel for the {}", rail_names[rail])));
  }
  return changes;
}

std::array<std::uint64_t, rail_count> EnergyModel::stamps_in(Ref sample) const {
  std::array<std::uint64_t, rail_count> stamps{};
  for (const Ref channel : frameworks_->elements(frameworks_->member(sample, "IOReportChannels"))) {
    const std::optional<Rail> rail = rail_of(frameworks_->text(channel_name_(channel)));
    if (!rail) continue;
    const auto element = frameworks_->bytes(frameworks_->member(channel, "RawElements"));
    std::uint64_t stamp = 0;
    if (element.size() < stamp_offset + sizeof stamp) continue;
    std::memcpy(&stamp, &element[stamp_offset], sizeof stamp);
    std::uint64_t& latest = stamps[static_cast<std::size_t>(*rail)];
    latest = std::max(latest, stamp);
  }
  return stamps;
}

void EnergyModel::take_sample(Instant now) {
  const std::uint64_t ticks =
      frameworks_->tick > Seconds(0) ? frameworks_->mach_absolute_time() : 0;
  Owned later = frameworks_->own(create_samples_(subscription_.get(), channels_.get(), nullptr));
  const Owned earlier = std::exchange(sample_, std::move(later));
  sampled_ = now;
  // The first sample, less itself, tells which channels there are.
  const Ref start = earlier ? earlier.get() : sample_.get();
  const Owned delta =
      frameworks_->own(sample_ ? create_delta_(start, sample_.get(), nullptr) : nullptr);
  auto changes = changes_in(delta.get());
  if (!delta) changes.fill(absent("IOReport gave no sample"));
  const auto stamps = stamps_in(sample_.get());

  for (std::size_t index = 0; index < rail_count; ++index) {
    auto& [energy, sum, last_stamp] = tallies_[index];
    const bool is_newer = std::exchange(last_stamp, stamps[index]) < stamps[index];
    if (!changes[index]) {
      energy = {.total = changes[index], .resets = energy.resets + 1};
      continue;
    }
    energy.total = sum += *changes[index];
    const bool has_moved = *changes[index] > Joules(0);
    const auto rail = static_cast<Rail>(index);
    if (rail == Rail::cpu && (has_moved || !earlier)) cpu_seen_ = now;
    // The CPU never draws nothing, so a new stamp on its old value is not a batch.
    if (rail == Rail::cpu && earlier && !has_moved) continue;
    const Seconds age = frameworks_->tick * static_cast<std::int64_t>(ticks - stamps[index]);
    // A stamp may be missing, stand still while the value moves, or be from another clock.
    if (is_newer && age > Seconds(-1) && age < frozen_after) {
      energy.time = after(now, -age);
      energy.is_stamped = true;
    } else if (has_moved || (rail == Rail::gpu && !energy.is_stamped)) {
      // A span from a stamp to the time of a sample would be wrong.
      if (std::exchange(energy.is_stamped, false)) ++energy.resets;
      energy.time = now;
    }
  }
  follow_cpu(now);
}

/// One driver counts for the CPU, the ANE and DRAM, and on macOS 27 it can freeze. So the CPU's
/// channel tells an idle ANE from one whose batch has not come.
void EnergyModel::follow_cpu(Instant now) {
  // The driver writes the channels of one batch within a millisecond.
  constexpr Seconds same_batch(0.005);
  const RailEnergy cpu = tally(Rail::cpu).energy;
  for (const Rail rail : {Rail::cpu, Rail::ane, Rail::dram}) {
    RailEnergy& energy = tally(rail).energy;
    if (!energy.total) continue;
    if (cpu.total && now - cpu_seen_ > frozen_after) {
      energy = {
          .total = absent("macOS has stopped updating the CPU, ANE and DRAM energy counters",
                          "this is known on macOS 27, where `sudo powermetrics` still has them"),
          .resets = energy.resets + 1};
    } else if (cpu.time && (!cpu.is_stamped || now - *cpu.time > same_batch) &&
               (!energy.time || *cpu.time - *energy.time > same_batch)) {
      energy.time = cpu.time;
      energy.is_stamped = cpu.is_stamped;
    }
  }
}

}  // namespace wattlab::telemetry::apple
