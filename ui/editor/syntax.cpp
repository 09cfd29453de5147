#include "ui/editor/syntax.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

namespace wattlab::ui {
namespace {

struct Rules {
  std::string_view line_comment;
  std::string_view comment_start;
  std::string_view comment_end;
  std::string_view quotes;
  /// Words, each with a space on both sides.
  std::string_view keywords;
  std::string_view types;
};

constexpr std::array<Rules, 9> rules_by_syntax{{
    {},
    {"//", "/*", "*/", "\"", "", " pred "},
    {"--", "--[[", "]]", "\"'",
     " and break do else elseif end false for function goto if in local nil not or repeat return "
     "then true until while ",
     " op reg mem addr vec label comment block deferred fragment entry test stream params module "
     "require "},
    {"//", "/*", "*/", "\"'",
     " __global__ __device__ __shared__ __constant__ __restrict__ __host__ __forceinline__ asm "
     "break case class const constexpr continue default define do else enum extern false for if "
     "include inline namespace pragma return sizeof static struct switch template true typedef "
     "typename using volatile while ",
     " auto bool char double float half int long short signed size_t unsigned void "},
    {"//", "/*", "*/", "\"", " program func const true false BLOBFILE ",
     " tensor dict list tuple state string bool "},
    {"//", "", "", "\"", " module return to step ins outs iter_args into in dense true false ",
     " tensor memref vector index affine_map array "},
    {";", "", "", "\"", " define declare attributes align label to ",
     " void ptr float double half bfloat "},
    {"# ", "/*", "*/", "\"", "", ""},
    {"#", "\"\"\"", "\"\"\"", "\"'",
     " and as assert break class continue def elif else except False for from if import in is "
     "lambda None not or pass raise return True try while with ",
     " constexpr float16 bfloat16 float32 float64 "},
}};

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$';
}

bool is_listed(std::string_view list, std::string_view word) {
  for (std::size_t at = list.find(word); at != list.npos; at = list.find(word, at + 1)) {
    if (list[at - 1] == ' ' && list[at + word.size()] == ' ') return true;
  }
  return false;
}

/// Such as f32, u8, bf16x2, fp16 or uint64.
bool is_sized_type(std::string_view word) {
  const std::size_t digits = word.find_first_of("0123456789");
  return digits != word.npos && digits > 0 &&
         word.find_first_not_of("0123456789x", digits) == word.npos &&
         is_listed(" b s u f i bf tf fp si ui int uint ", word.substr(0, digits));
}

class LineScanner {
 public:
  LineScanner(Syntax syntax, std::string_view line, bool& in_comment)
      : syntax_(syntax),
        rules_(rules_by_syntax[static_cast<std::size_t>(syntax)]),
        rest_(line),
        in_comment_(in_comment) {}

  std::vector<Token> scan() {
    if (syntax_ == Syntax::plain) take(rest_.size(), Token::plain);
    while (!rest_.empty()) step();
    return std::move(tokens_);
  }

 private:
  void take(std::size_t length, Token token) {
    length = std::min(length, rest_.size());
    tokens_.insert(tokens_.end(), length, token);
    rest_.remove_prefix(length);
  }

  bool at(std::string_view mark) const { return !mark.empty() && rest_.starts_with(mark); }
  bool is_assembly() const { return syntax_ == Syntax::ptx || syntax_ == Syntax::assembly; }
  bool is_ir() const { return syntax_ == Syntax::mlir || syntax_ == Syntax::llvm; }

  std::size_t word_end(bool with_dots) const {
    std::size_t end = 1;
    while (end < rest_.size() && (is_word(rest_[end]) || (with_dots && rest_[end] == '.'))) ++end;
    return end;
  }

  void step() {
    const char c = rest_.front();
    if (in_comment_ || at(rules_.comment_start)) {
      const std::size_t end = rest_.find(rules_.comment_end, in_comment_ ? 0 : 2);
      in_comment_ = end == rest_.npos;
      take(in_comment_ ? end : end + rules_.comment_end.size(), Token::comment);
    } else if (at(rules_.line_comment)) {
      take(rest_.size(), Token::comment);
    } else if (rules_.quotes.find(c) != rules_.quotes.npos) {
      std::size_t end = 1;
      while (end < rest_.size() && rest_[end] != c) end += rest_[end] == '\\' ? 2 : 1;
      take(end + 1, Token::string);
    } else if (is_digit(c)) {
      take(word_end(true), Token::number);
    } else if (c == '%' && (is_assembly() || is_ir())) {
      take(word_end(true), Token::variable);
    } else if (is_ir() && (c == '@' || c == '^' || c == '#' || c == '!')) {
      take(word_end(true), Token::label);
    } else if (c == '.' && is_assembly()) {
      const std::string_view word = rest_.substr(1, word_end(false) - 1);
      take(word.size() + 1, !word.empty() && is_type(word) ? Token::type : Token::keyword);
      statement_start_ = false;
    } else if (is_word(c)) {
      const std::size_t end = word_end(syntax_ == Syntax::mlir);
      take(end, classify(rest_.substr(0, end), end < rest_.size() ? rest_[end] : ' '));
    } else {
      statement_start_ = statement_start_ || c == ';';
      after_equals_ = c == '=' || (after_equals_ && c == ' ');
      take(1, Token::plain);
    }
  }

  bool is_type(std::string_view word) const {
    return is_sized_type(word) || is_listed(rules_.types, word);
  }

  Token classify(std::string_view word, char next) {
    const bool assigned = std::exchange(after_equals_, false);
    if (is_assembly()) {
      if ((next == ':' && statement_start_) || word.starts_with('$')) return Token::label;
      return std::exchange(statement_start_, false) ? Token::keyword : Token::plain;
    }
    if (is_type(word)) return Token::type;
    const bool operation = (syntax_ == Syntax::mlir && word.find('.') != word.npos) ||
                           (syntax_ == Syntax::mil && assigned && next == '(') ||
                           (syntax_ == Syntax::llvm && assigned);
    return operation || is_listed(rules_.keywords, word) ? Token::keyword : Token::plain;
  }

  Syntax syntax_;
  const Rules& rules_;
  std::string_view rest_;
  bool& in_comment_;
  bool statement_start_ = true;
  bool after_equals_ = false;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> classify_line(Syntax syntax, std::string_view line, bool& in_comment) {
  return LineScanner(syntax, line, in_comment).scan();
}

}  // namespace wattlab::ui
