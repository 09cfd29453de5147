// Compares the checker with ptxas on files with one random change each:
// bench_ptx_mutations SEED COUNT FILE.ptx...

#include <array>

#include "core/base/text.h"
#include "core/ptx/parser/lexer.h"
#include "tests/bench/ptx/verdict.h"

using namespace wattlab;
using namespace wattlab::bench;

namespace {

struct Subject {
  Source source;
  std::string target;
  std::vector<ptx::Token> tokens;
};

/// `size` bytes at `token` become `text`.
struct Edit {
  const ptx::Token& token;
  std::size_t size;
  std::string text;
};

/// Leaves out the tables for debuggers, which would otherwise draw most of the changes.
std::vector<ptx::Token> tokens_of(std::string_view text) {
  std::vector<ptx::Token> tokens;
  ptx::Lexer lexer(text);
  for (auto token = lexer.next(); token.kind != ptx::TokenKind::end && token.text != ".section";
       token = lexer.next()) {
    tokens.push_back(token);
  }
  return tokens;
}

Edit choose_edit(const Subject& subject, Random& random) {
  const ptx::Token& token = pick(subject.tokens, random);
  std::string text(token.text);
  const std::string_view rest =
      std::string_view(subject.source.text).substr(token.text.data() - subject.source.text.data());
  switch (random() % 8) {
    case 0:
      return {token, text.size(), ""};
    case 1:
      return {token, 0, text + " "};
    case 2:
      text[random() % text.size()] = pick(std::string_view("abdefilmnrsux0123468_%"), random);
      return {token, text.size(), text};
    case 3:
      return {token, std::min(rest.find('\n'), rest.size()), ""};
    case 4:
      return {token, text.size(), std::string(pick(subject.tokens, random).text)};
    default:
      // A token of the same kind leaves the grammar whole, and so reaches the checks of meaning.
      while (true) {
        const ptx::Token& other = pick(subject.tokens, random);
        if (other.kind == token.kind) return {token, text.size(), std::string(other.text)};
      }
  }
}

Result<int> compare(std::span<char*> arguments) {
  const auto seed = arguments.size() < 3 ? std::nullopt : parse_integer<unsigned>(arguments[0]);
  const auto count = seed ? parse_integer<int>(arguments[1]) : std::nullopt;
  if (!count) return fail("usage: bench_ptx_mutations SEED COUNT FILE.ptx...");
  std::vector<Subject> subjects;
  for (const char* path : arguments.subspan(2)) {
    Source source = TRY(read_source(path));
    std::string target(TRY(ptx::parse_and_check(source)).module->target.front());
    subjects.push_back({std::move(source), std::move(target), {}});
  }
  for (Subject& subject : subjects) subject.tokens = tokens_of(subject.source.text);

  Random random(*seed);
  Tally tally;
  for (int done = 0; done < *count;) {
    const Subject& subject = pick(subjects, random);
    const Edit edit = choose_edit(subject, random);
    std::string text = subject.source.text;
    text.replace(edit.token.text.data() - subject.source.text.data(), edit.size, edit.text);
    if (text == subject.source.text) continue;
    const Diagnostics errors = TRY(ptxas_errors(text, subject.target));
    const Position place = edit.token.position;
    tally.add(fmt::format("{} {}", to_string(subject.source.at(place)),
                          trim(split(text, '\n')[place.line - 1])),
              our_verdict(text), errors.empty() ? "" : errors.front().message);
    ++done;
  }
  return tally.finish();
}

}  // namespace

int main(int argc, char** argv) {
  const auto code = compare(std::span(argv, argc).subspan(1));
  if (!code) fmt::print(stderr, "{}\n", code.error().text());
  return code.value_or(2);
}
