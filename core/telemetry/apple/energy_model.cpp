#include "core/telemetry/apple/energy_model.h"

#include "core/base/text.h"

namespace wattlab::telemetry::apple {
namespace {

constexpr Seconds frozen_after(0.5);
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
    rails_.fill({absent("IOReport gives no energy: " + status.error().message())});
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
  return rails_[static_cast<std::size_t>(rail)];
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

void EnergyModel::take_sample(Instant now) {
  Owned later = frameworks_->own(create_samples_(subscription_.get(), channels_.get(), nullptr));
  const Owned earlier = std::exchange(sample_, std::move(later));
  sampled_ = now;
  // The first sample, less itself, tells which channels there are.
  const Ref start = earlier ? earlier.get() : sample_.get();
  const Owned delta =
      frameworks_->own(sample_ ? create_delta_(start, sample_.get(), nullptr) : nullptr);
  auto changes = changes_in(delta.get());
  if (!delta) changes.fill(absent("IOReport gave no sample"));

  // One driver counts for the CPU, the ANE and DRAM, and on macOS 27 it can freeze. The CPU never
  // draws nothing, so its channel tells an idle ANE from a frozen counter.
  const bool is_still = earlier && changes[static_cast<std::size_t>(Rail::cpu)] == Joules();
  for (std::size_t index = 0; index < rail_count; ++index) {
    RailEnergy& rail = rails_[index];
    if (!changes[index]) {
      rail = {changes[index], now, rail.resets + 1};
    } else if (!is_still || static_cast<Rail>(index) == Rail::gpu) {
      rail = {totals_[index] += *changes[index], now, rail.resets};
    } else if (now - rail.time > frozen_after) {
      rail.total = absent("macOS has stopped updating the CPU, ANE and DRAM energy counters",
                          "this is known on macOS 27, where `sudo powermetrics` still has them");
      ++rail.resets;
    } else {
      totals_[index] += *changes[index];
    }
  }
}

}  // namespace wattlab::telemetry::apple
