// Compares the checker with ptxas on instructions drawn from every form in the table, most with one
// modifier or operand changed: bench_ptx_forms SEED DRAWS_FOR_EACH_FORM TARGET [FIRST_OPCODE
// LAST_OPCODE]

#include <fmt/ranges.h>

#include <array>
#include <map>
#include <ranges>
#include <set>

#include "core/base/text.h"
#include "core/ptx/forms.h"
#include "core/ptx/instructions.h"
#include "tests/bench/ptx/verdict.h"

using namespace wattlab;
using namespace wattlab::bench;

namespace {

constexpr std::string_view preamble = R"(.version 9.0
.target {}
.address_size 64
.global .b32 table[8];
.entry k() {{
.reg .pred p; .reg .b8 b8; .reg .b16 b16; .reg .b32 b32; .reg .b64 b64; .reg .b128 b128;
.reg .u16 u16; .reg .u32 u32; .reg .s32 s32; .reg .u64 u64; .reg .v2 .b32 both;
.reg .f16 f16; .reg .f16x2 f16x2; .reg .f32 f32; .reg .f64 f64;
L: list: .branchtargets L;
)";
constexpr int preamble_lines = 9;

constexpr auto odd_operands = std::to_array<std::string_view>(
    {"p",       "!p",    "b8",         "b16",   "b32",     "b64",        "b128",    "u16",
     "u32",     "s32",   "u64",        "f16",   "f16x2",   "f32",        "f64",     "1",
     "16",      "1.5",   "0f3F800000", "_",     "%laneid", "table",      "table+4", "table[1]",
     "[table]", "[b64]", "[b32]",      "[8]",   "{b32}",   "{b32, b32}", "both",    "both.x",
     "b32|p",   "p|p",   "_|p",        "b32+1", "L"});

std::string operand_for(const ptx::OperandRule& rule) {
  if (rule.role == ptx::Role::address) return "[b64]";
  if (rule.role == ptx::Role::label) return "L";
  if (rule.role == ptx::Role::other) return "list";
  if (rule.constant) return "16";
  const int bits = rule.type == ptx::Type::none ? 32 : std::max(bit_width(rule.type), 8);
  std::string name = rule.type == ptx::Type::pred ? "p" : fmt::format("b{}", bits);
  if (rule.lanes == 1) return name;
  return fmt::format("{{{}}}",
                     fmt::join(std::vector(rule.lanes == 0 ? 2 : rule.lanes, name), ", "));
}

std::vector<std::string_view> draw_modifiers(const ptx::Form& form, Random& random) {
  std::vector<std::string_view> words;
  for (const ptx::ModifierGroup& group : form.groups) {
    if (group.required || random() % 4 == 0) words.push_back(pick(group.choices, random));
  }
  return words;
}

std::string spell(std::string_view opcode, const std::vector<std::string_view>& words) {
  return fmt::format("{}{}{}", opcode, words.empty() ? "" : ".", fmt::join(words, "."));
}

/// Changes one modifier, and the operands' types with it.
void change_modifier(std::vector<std::string_view>& words, std::string_view other,
                     std::vector<ptx::OperandRule>& rules, Random& random) {
  const auto at = words.begin() +
                  static_cast<std::ptrdiff_t>(random() % std::max<std::size_t>(words.size(), 1));
  const auto type = ptx::parse_type(other);
  const auto old =
      std::find_if(at, words.end(), [](auto word) { return ptx::parse_type(word).has_value(); });
  if (type && old != words.end()) {
    for (ptx::OperandRule& rule : rules) {
      if (rule.type == ptx::parse_type(*old)) rule.type = *type;
    }
    *old = other;
  } else if (const auto how = random() % 4; words.empty() || how < 2) {
    words.insert(at, other);
  } else if (how == 2) {
    *at = other;
  } else {
    words.erase(at);
  }
}

/// Empty for a form whose shapes or operands the table leaves open.
std::string draw(const ptx::InstructionInfo& row, const ptx::Form& form,
                 const std::vector<std::string_view>& vocabulary, Random& random) {
  std::vector<std::string_view> words = draw_modifiers(form, random);
  const std::string text = spell(row.name, words);
  const ptx::Mnemonic mnemonic = ptx::decode_mnemonic(text);
  if (mnemonic.signatures.empty() || text.find('#') != std::string::npos) return {};
  std::vector<ptx::OperandRule> rules = pick(mnemonic.signatures, random);
  const auto change = random() % 10;
  if (change < 4) {
    const auto own = ptx::modifiers_of(row.opcode);
    change_modifier(words, pick(change < 2 && !own.empty() ? own : vocabulary, random), rules,
                    random);
  }
  std::vector<std::string> operands;
  std::ranges::transform(rules, std::back_inserter(operands), operand_for);
  if (change >= 4 && change < 8 && !operands.empty()) {
    operands[random() % operands.size()] = pick(odd_operands, random);
  }
  if (change == 8)
    operands.resize(
        operands.empty() || random() % 2 == 0 ? operands.size() + 1 : operands.size() - 1, "b32");
  std::string line = fmt::format("{} {};", spell(row.name, words), fmt::join(operands, ", "));
  return line.find('#') == std::string::npos ? line : "";
}

std::string module_of(const std::string& target, std::span<const std::string> lines) {
  return fmt::format(preamble, target) + fmt::format("{}\n}}\n", fmt::join(lines, "\n"));
}

/// Gives ptxas many lines at once, and again without those that it names, until it has no more.
Status judge(std::vector<std::string> lines, const std::string& target, Tally& tally) {
  while (!lines.empty()) {
    // A last bad line stops ptxas before it spends time on code.
    lines.emplace_back("add.s32 p;");
    std::map<std::size_t, std::string> reasons;
    for (const Diagnostic& error : TRY(ptxas_errors(module_of(target, lines), target))) {
      reasons.emplace(error.location.position.line - preamble_lines - 1, error.message);
    }
    lines.pop_back();
    const bool reached_end = reasons.contains(lines.size());
    std::erase_if(reasons, [&](const auto& entry) { return entry.first >= lines.size(); });
    for (const auto& [index, reason] : std::views::reverse(reasons)) {
      const auto line = lines.begin() + static_cast<std::ptrdiff_t>(index);
      tally.add(*line, our_verdict(module_of(target, {&*line, 1})), reason);
      lines.erase(line);
    }
    if (reached_end || reasons.empty()) break;
  }
  for (const std::string& line : lines) {
    const std::string text = module_of(target, {&line, 1});
    const std::string ours = our_verdict(text);
    const Diagnostics errors = ours.empty() ? Diagnostics{} : TRY(ptxas_errors(text, target));
    tally.add(line, ours, errors.empty() ? "" : errors.front().message);
  }
  return {};
}

Result<int> compare(std::span<char*> arguments) {
  const auto seed = arguments.size() < 3 ? std::nullopt : parse_integer<unsigned>(arguments[0]);
  const auto draws = seed ? parse_integer<int>(arguments[1]) : std::nullopt;
  if (!draws)
    return fail(
        "usage: bench_ptx_forms SEED DRAWS_FOR_EACH_FORM TARGET [FIRST_OPCODE LAST_OPCODE]");
  std::vector<std::string_view> vocabulary;
  for (const ptx::InstructionInfo& row : ptx::all_instructions()) {
    std::ranges::copy(ptx::modifiers_of(row.opcode), std::back_inserter(vocabulary));
  }
  Random random(*seed);
  Tally tally;
  for (const ptx::InstructionInfo& row : ptx::all_instructions()) {
    if (arguments.size() > 4 && (row.name < arguments[3] || row.name > arguments[4])) continue;
    std::set<std::string> lines;
    for (const ptx::Form& form : ptx::forms_of(row.opcode)) {
      for (int i = 0; i < *draws; ++i) lines.insert(draw(row, form, vocabulary, random));
    }
    lines.erase("");
    TRY(judge({lines.begin(), lines.end()}, arguments[2], tally));
  }
  return tally.finish();
}

}  // namespace

int main(int argc, char** argv) {
  const auto code = compare(std::span(argv, argc).subspan(1));
  if (!code) fmt::print(stderr, "{}\n", code.error().text());
  return code.value_or(2);
}
