#include "core/telemetry/linux/sysfs.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "core/base/descriptor.h"
#include "core/base/text.h"

namespace wattlab::telemetry::sysfs {
namespace {

tl::unexpected<Absence> unreadable(const fs::path& file) {
  const int error = errno;
  const std::string cause = last_system_error();
  const std::string name = file.filename().string();
  if (error == ENOENT) return absent(fmt::format("the system has no {} for this device", name));
  if (error != EACCES) return absent(fmt::format("{} cannot be read: {}", name, cause));
  if (name != "energy_uj") {
    return absent(fmt::format("permission to read {} was refused", name),
                  fmt::format("let your user read it:\nsudo chmod a+r {}", file.string()));
  }
  return absent("only root may read the RAPL energy counters",
                "a udev rule opens them to all users:\n"
                "echo 'SUBSYSTEM==\"powercap\", ACTION==\"add\", RUN+=\"/bin/chmod a+r "
                "/sys%p/energy_uj\"' | sudo tee /etc/udev/rules.d/70-rapl.rules\n"
                "sudo udevadm trigger --action=add --subsystem-match=powercap");
}

/// The length of the printable UTF-8 character that `text` begins with, or 0.
std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7F ? 1 : 0;
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size()) return 0;
  char32_t code = lead & (0x7FU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80) return 0;
    code = code << 6 | (next & 0x3F);
  }
  constexpr std::array<char32_t, 3> least{0xA0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code < 0xE000;
  return code >= least[length - 2] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

}  // namespace

Sensed<std::string> read_text(const fs::path& file, std::size_t limit) {
  const Descriptor source(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source) return unreadable(file);
  std::string text;
  std::array<char, 4096> chunk;
  while (text.size() < limit) {
    const std::size_t wanted = std::min(chunk.size(), limit - text.size());
    const ssize_t got = ::read(source.number(), chunk.data(), wanted);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) return unreadable(file);
    text.append(chunk.data(), static_cast<std::size_t>(got));
    // The kernel hands over anything up to a page at once.
    if (got == 0 || limit <= chunk.size()) break;
  }
  return std::string(trim(text));
}

std::string read_word(const fs::path& file) { return printable(read_text(file).value_or("")); }

Sensed<double> read_number(const fs::path& file, double divisor) {
  const Sensed<std::string> text = read_text(file);
  if (!text) return tl::unexpected(text.error());
  if (const auto value = parse_integer<std::int64_t>(*text)) {
    return static_cast<double>(*value) / divisor;
  }
  return absent(fmt::format("{} does not hold a number", file.filename().string()));
}

Sensed<Joules> read_microjoules(const fs::path& file) {
  return read_number(file, 1e6).map([](double joules) { return Joules(joules); });
}

std::optional<std::string_view> field(std::string_view text, std::string_view key) {
  for (std::size_t at = text.find(key); at != text.npos; at = text.find(key, at + 1)) {
    if (at != 0 && text[at - 1] != '\n') continue;
    std::string_view rest = text.substr(at + key.size());
    rest = trim(rest.substr(0, rest.find('\n')));
    if (rest.starts_with(':') || rest.starts_with('=')) return trim(rest.substr(1));
  }
  return std::nullopt;
}

std::optional<double> leading_number(std::string_view text) {
  const auto value = parse_integer<std::uint64_t>(text.substr(0, text.find_first_of(" \t.")));
  return value ? std::optional(static_cast<double>(*value)) : std::nullopt;
}

std::string printable(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    kept += text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return kept;
}

bool is_present(const fs::path& path) { return ::access(path.c_str(), F_OK) == 0; }

fs::path first_present(std::initializer_list<fs::path> paths) {
  const auto* found = std::ranges::find_if(paths, is_present);
  return found == paths.end() ? *paths.begin() : *found;
}

std::vector<fs::path> list(const fs::path& folder, std::string_view prefix) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    if (entry->path().filename().native().starts_with(prefix)) entries.push_back(entry->path());
  }
  std::ranges::sort(entries, {}, [](const fs::path& path) {
    return std::pair(path.native().size(), std::string_view(path.native()));
  });
  return entries;
}

std::vector<fs::path> labelled_inputs(const fs::path& hwmon, std::string_view kind,
                                      std::string_view label) {
  constexpr std::string_view suffix = "_label";
  std::vector<fs::path> inputs;
  for (const fs::path& file : list(hwmon, kind)) {
    const std::string& name = file.native();
    if (name.ends_with(suffix) && read_word(file).starts_with(label)) {
      inputs.emplace_back(name.substr(0, name.size() - suffix.size()) + "_input");
    }
  }
  return inputs;
}

std::optional<fs::path> labelled_input(const fs::path& hwmon, std::string_view kind,
                                       std::string_view label) {
  const std::vector<fs::path> inputs = labelled_inputs(hwmon, kind, label);
  return inputs.empty() ? std::nullopt : std::optional(inputs.front());
}

std::string process_name(const fs::path& root, int pid) {
  return read_word(root / "proc" / std::to_string(pid) / "comm");
}

bool is_asleep(const fs::path& device) {
  return read_word(device / "power/runtime_status").starts_with("suspend");
}

Absence asleep() { return {"it is asleep, and reading it would wake it"}; }

Absence gone() { return {"the device is gone", "it is shown again if it comes back"}; }

void Thermometers::add(std::string name, fs::path file) {
  files_.emplace_back(std::move(name), std::move(file));
}

void Thermometers::add_hwmon(const fs::path& hwmon, std::string_view prefix) {
  constexpr std::string_view suffix = "_input";
  for (const fs::path& file : list(hwmon, "temp")) {
    const std::string name = file.filename().string();
    if (!name.ends_with(suffix)) continue;
    const std::string channel = name.substr(0, name.size() - suffix.size());
    const std::string label = read_word(hwmon / (channel + "_label"));
    add(fmt::format("{}{}", prefix, label.empty() ? printable(channel) : label), file);
  }
}

std::vector<Temperature> Thermometers::read() const {
  std::vector<Temperature> all;
  for (const auto& [name, file] : files_) {
    const Sensed<double> celsius = read_number(file, 1e3);
    if (celsius && is_possible(Metric::temperature, *celsius)) all.push_back({name, *celsius});
  }
  return all;
}

void Gauges::add(Metric metric, fs::path file, double divisor) {
  if (describe(metric).basic || is_present(file)) {
    gauges_.push_back({metric, std::move(file), divisor});
  }
}

void Gauges::read(Sample& sample) const {
  for (const Gauge& gauge : gauges_) {
    Sensed<double> value = read_number(gauge.file, gauge.divisor);
    if (value && !is_possible(gauge.metric, *value)) {
      value = absent(fmt::format("{} holds no usable value", gauge.file.filename().string()));
    }
    put(sample, gauge.metric, value);
  }
  const auto total = sample.reading[Metric::memory_total];
  if (total && sample.reading[Metric::memory_used] > total) {
    sample.lack(Metric::memory_used, {"the driver reports more memory in use than there is"});
  }
}

}  // namespace wattlab::telemetry::sysfs
