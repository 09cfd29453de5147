#pragma once

#include <QString>
#include <string>

#include "core/session/session.h"
#include "ui/monitor/time_text.h"
#include "ui/report/document.h"

/// Phrases that the parts of a report share.
namespace wattlab::ui::report {

inline constexpr int longest_reason = 240;

/// On one line, and cut short if it is longer than anyone would read.
std::string brief(std::string_view text, int longest = 120);
std::string with_full_stop(const std::string& text);
/// With a capital and a full stop. Nothing stays nothing.
std::string sentence(std::string text);

/// "cuda:0 (NVIDIA H200)"
std::string device_label(std::string_view id, std::string_view name);
/// Without the folders that they share. Two files are "A (old)" and "B (new)".
std::vector<std::string> names_of(const lab::KernelComparison& comparison);
std::string command_text(const Command& command);
/// "ran for 3 s and exited with 2"
std::string outcome_text(const session::StoredProgram& program);
/// "12% more time", "3.1 times the energy"
std::string ratio_text(double ratio, std::string_view quantity);
/// "12% more time than `other`", "3.1 times the energy of `other`"
std::string ratio_text(double ratio, std::string_view quantity, std::string_view other);
std::string no_energy_text(std::string_view reason);

using Sentences = std::vector<std::string>;
/// Empty details are left out.
Conclusion finding(const std::string& lead, Sentences details, Tone colour = Tone::accent);

}  // namespace wattlab::ui::report
