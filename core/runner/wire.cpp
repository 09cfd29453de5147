#include "core/runner/wire.h"

#include <algorithm>
#include <cmath>

#include "core/kernel/warp.h"
#include "core/runner/cbor.h"

namespace wattlab::lab {
namespace {

bool is_possible(const Output& output) {
  const Result<std::size_t> bytes = byte_size(output.type, output.shape);
  if (!bytes) return false;
  const std::optional<Comparison>& check = output.comparison;
  const std::size_t elements = *bytes / size_of(output.type);
  const std::optional<Unwritten>& unwritten = output.unwritten;
  if (unwritten && (unwritten->count > elements || unwritten->first >= elements)) return false;
  return !check || (check->elements == elements && check->mismatches <= elements &&
                    (check->worst ? check->worst->index < elements : check->matches()));
}

bool is_possible(const Parameter& parameter) {
  const auto is_sound = [](const std::optional<Shape>& shape) {
    return !shape || std::ranges::all_of(*shape, [](auto size) { return size >= dynamic_size; });
  };
  constexpr std::int64_t largest_struct = 1 << 26;
  const bool has_length = parameter.shape && parameter.shape->size() == 1 &&
                          parameter.shape->front() >= 0 &&
                          parameter.shape->front() <= largest_struct;
  return is_sound(parameter.shape) && is_sound(parameter.default_shape) &&
         (parameter.passing != Passing::bytes || has_length);
}

bool is_possible(const LineProfile& line) {
  return line.line >= 0 && line.lane_bytes >= 0 && line.lane_addresses.size() <= warp_size;
}

bool is_possible(const Signature& entry);

template <typename T>
bool are_possible(const std::vector<T>& items) {
  return std::ranges::all_of(items, [](const T& item) { return is_possible(item); });
}

bool is_possible(const Signature& entry) {
  return are_possible(entry.parameters) && are_possible(entry.results);
}

bool is_sound(double figure) { return std::abs(figure) <= largest_wire_quantity; }

void drop_unsound_figures(Measurement& measured) {
  constexpr Joules least_energy(1e-18);
  if (measured.energy && measured.energy->per_launch < least_energy) {
    measured.energy.reset();
    measured.no_energy = {"the sensor counted no energy"};
  }
  for (std::optional<double>* work : {&measured.work.operations, &measured.work.bytes}) {
    if (*work && !is_sound(**work)) work->reset();
  }
}

Status vet(Run& run, Sender sender) {
  if (!are_possible(run.outputs)) return wire::malformed("an output is impossible", sender);
  if (!are_possible(run.entries)) return wire::malformed("a parameter is impossible", sender);
  if (!are_possible(run.report.profile)) return wire::malformed("a profile is impossible", sender);
  std::erase_if(run.report.facts, [](const Fact& fact) { return !is_sound(fact.value); });
  if (!run.measurement) return {};
  const Timing& time = run.measurement->time;
  const std::optional<Energy>& energy = run.measurement->energy;
  if (time.samples < 0 || time.batch < 1 || (energy && energy->updates < 0)) {
    return wire::malformed("a count is negative", sender);
  }
  drop_unsound_figures(*run.measurement);
  return {};
}

}  // namespace

std::string encode(const Job& job) { return wire::encode(job); }
std::string encode(const Progress& progress) { return wire::encode(progress); }
std::string encode(const Run& run) { return wire::encode(run); }

Result<Job> decode_job(std::string_view payload) {
  return wire::decode<Job>(payload, Sender::runner);
}

Result<Progress> decode_progress(std::string_view payload) {
  Progress progress = TRY(wire::decode<Progress>(payload, Sender::runner));
  std::optional<double>& fraction = progress.fraction;
  if (fraction) fraction = std::isnan(*fraction) ? 0 : std::clamp(*fraction, 0.0, 1.0);
  return progress;
}

Result<Run> decode_run(std::string_view payload, Sender sender) {
  Run run = TRY(wire::decode<Run>(payload, sender));
  TRY(vet(run, sender));
  return run;
}

}  // namespace wattlab::lab
