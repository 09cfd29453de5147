#pragma once

#include <cmath>
#include <random>

#include "core/measure/loop.h"
#include "core/telemetry/energy_meter.h"

namespace wattlab::testing {

/// Time that passes only when someone waits, with one repetition beside it.
class SimulatedTime : public lab::Timekeeper {
 public:
  Instant now() override { return after(Instant(), time_); }
  Seconds elapsed() const { return time_; }

  void wait(Seconds time) override {
    const Seconds end = time_ + time;
    while (action_ && next_poll_ <= end) {
      advance_to(next_poll_);
      action_();
      next_poll_ = poll_after(time_, pause_);
    }
    advance_to(end);
  }

  std::unique_ptr<Repetition> repeat(Seconds pause, std::function<void()> action) override {
    struct Ending : Repetition {
      std::function<void()>* action = nullptr;
      ~Ending() override { *action = nullptr; }
    };
    action_ = std::move(action);
    pause_ = pause;
    next_poll_ = time_;
    auto ending = std::make_unique<Ending>();
    ending->action = &action_;
    return ending;
  }

 protected:
  virtual void advance_to(Seconds time) { time_ = time; }
  virtual Seconds poll_after(Seconds time, Seconds pause) { return time + pause; }

 private:
  Seconds time_{};
  Seconds pause_{};
  Seconds next_poll_{};
  std::function<void()> action_;
};

struct SensorModel {
  bool counter = true;
  bool power = true;
  Seconds period{0.1};
  /// To 95% of a step.
  Seconds lag{0.1};
  /// Whether the probe states its period and lag.
  bool documented = true;
  std::optional<Joules> wraps_at;
  /// What the power reading shows of the truth.
  double power_gain = 1;
  bool counter_stuck = false;
  std::optional<Seconds> reset_at;
  /// As on Apple silicon: the period is not known, only the longest that it can be.
  bool batched = false;
  bool stamped = false;
  bool partitioned = false;
};

/// A device whose true power is known, behind a sensor that shows it late and in steps.
class SimulatedDevice final : public SimulatedTime, public telemetry::EnergyProbe {
 public:
  static constexpr Watts idle_power{100};
  static constexpr Watts busy_power{500};

  explicit SimulatedDevice(const SensorModel& model = {}, unsigned seed = 1)
      : model_(model),
        info_{.device = {.source = "Simulation"},
              .has_energy = model.counter,
              .has_power = model.power},
        random_(seed),
        unwrapper_(model.wraps_at),
        next_update_(model.period * std::uniform_real_distribution()(random_)) {
    info_.is_partitioned = info_.hides_processes = model.partitioned;
    if (model.batched) {
      info_.batch_period = Seconds(2.3);
    } else if (model.documented) {
      info_.update_period = model.period;
      info_.power_lag = model.lag;
    }
  }

  void work(Seconds time, Watts power) {
    true_power_ = power;
    wait(time);
    true_power_ = idle_power;
  }

  /// A kernel whose launches take `each`, give or take `noise` of it.
  lab::Harness harness(Seconds each, double noise = 0) {
    const auto launch = [this, each, noise](int count) -> Result<Seconds> {
      const Seconds time =
          each * count * (1 + noise * std::uniform_real_distribution(-1.0)(random_));
      launches += count;
      wait(overhead);
      work(time, busy_power);
      return time;
    };
    const auto heartbeat = [this](double) {
      longest_silence = std::max(longest_silence, elapsed() - last_heard_);
      last_heard_ = elapsed();
    };
    return {*this, launch, {}, this, heartbeat};
  }

  const telemetry::ProbeInfo& info() const override { return info_; }
  std::optional<Joules> energy() override {
    const double raw =
        model_.wraps_at ? std::fmod(shown_.value, model_.wraps_at->value) : shown_.value;
    return unwrapper_.update(Joules(model_.counter_stuck ? 7 : raw), now());
  }
  std::optional<Instant> counted_at() const override {
    return model_.stamped ? std::optional(after(Instant(), updated_)) : std::nullopt;
  }
  std::optional<Watts> power() override { return shown_power_ * model_.power_gain; }
  telemetry::Throttle throttle() override { return throttled; }
  std::vector<telemetry::ProcessUse> other_processes() override { return others; }

  /// Idle time before each batch.
  Seconds overhead{10e-6};
  telemetry::Throttle throttled;
  std::vector<telemetry::ProcessUse> others;
  long launches = 0;
  Seconds longest_silence{};

 private:
  void advance_to(Seconds time) override {
    for (; next_update_ <= time; next_update_ += model_.period) {
      integrate_to(next_update_);
      if (model_.reset_at && next_update_ > *model_.reset_at) {
        total_ = Joules(0);
        model_.reset_at.reset();
      }
      shown_ = total_;
      updated_ = next_update_;
      shown_power_ = smoothed_;
    }
    integrate_to(time);
  }

  void integrate_to(Seconds time) {
    const Seconds step = time - elapsed();
    total_ += true_power_ * step;
    smoothed_ += (true_power_ - smoothed_) * (1 - std::exp(-3 * (step / model_.lag)));
    SimulatedTime::advance_to(time);
  }

  /// A real poll takes time, and a thread wakes late.
  Seconds poll_after(Seconds time, Seconds pause) override {
    return time + pause + Seconds(std::uniform_real_distribution(0.0, 0.004)(random_));
  }

  SensorModel model_;
  telemetry::ProbeInfo info_;
  std::mt19937 random_;
  telemetry::EnergyCounter unwrapper_;
  Seconds next_update_;
  Seconds updated_{};
  Seconds last_heard_{};
  Watts true_power_ = idle_power;
  Watts smoothed_ = idle_power;
  Watts shown_power_ = idle_power;
  Joules total_{5000};
  Joules shown_ = total_;
};

}  // namespace wattlab::testing
