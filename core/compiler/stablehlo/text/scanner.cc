#include "core/compiler/stablehlo/text/scanner.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"

namespace tenon::hlo::text {
namespace {

bool IsDigit(char c) { return absl::ascii_isdigit(c); }
bool IsHexDigit(char c) { return absl::ascii_isxdigit(c); }
bool InWord(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '.' || c == '$'; }
bool InName(char c) { return InWord(c) || c == '-'; }

}  // namespace

void Scanner::SkipSpace() {
  if (!ok()) position_ = text_.size();
  while (true) {
    while (absl::ascii_isspace(At(position_))) ++position_;
    if (At(position_) != '/' || At(position_ + 1) != '/') return;
    while (position_ < text_.size() && At(position_) != '\n' && At(position_) != '\r') ++position_;
  }
}

absl::string_view Scanner::TakeWhile(bool (*matches)(char)) {
  const size_t start = position_;
  while (matches(At(position_))) ++position_;
  return text_.substr(start, position_ - start);
}

char Scanner::Peek() { return At(Position()); }

bool Scanner::AtEnd() { return Position() == text_.size(); }

size_t Scanner::Position() {
  SkipSpace();
  return position_;
}

Location Scanner::Here() {
  if (Position() < counted_to_) {
    counted_to_ = 0;
    line_start_ = 0;
    line_ = 1;
  }
  const absl::string_view before = text_.substr(0, position_);
  for (size_t end = before.find('\n', counted_to_); end != absl::string_view::npos;
       end = before.find('\n', line_start_)) {
    ++line_;
    line_start_ = end + 1;
  }
  counted_to_ = position_;
  return {.line = line_, .column = static_cast<int64_t>(position_ - line_start_ + 1)};
}

bool Scanner::Accept(absl::string_view punctuation) {
  if (Peek() != punctuation[0] || !absl::StartsWith(text_.substr(position_), punctuation)) {
    return false;
  }
  position_ += punctuation.size();
  return true;
}

bool Scanner::AcceptWord(absl::string_view word) {
  return !InWord(At(Position() + word.size())) && Accept(word);
}

void Scanner::Expect(absl::string_view punctuation) {
  if (!Accept(punctuation)) FailExpecting(absl::StrCat("`", punctuation, "`"));
}

void Scanner::ExpectWord(absl::string_view word) {
  if (!AcceptWord(word)) FailExpecting(absl::StrCat("`", word, "`"));
}

absl::string_view Scanner::PeekWord() {
  if (!absl::ascii_isalpha(Peek()) && Peek() != '_') return "";
  const absl::string_view word = TakeWhile(InWord);
  position_ -= word.size();
  return word;
}

absl::string_view Scanner::Word() {
  const absl::string_view word = PeekWord();
  if (word.empty()) FailExpecting("a name");
  position_ += word.size();
  return word;
}

absl::string_view Scanner::Name(absl::string_view sigil) {
  Expect(sigil);
  const absl::string_view name = TakeWhile(InName);
  if (name.empty()) FailExpecting(absl::StrCat("a name after `", sigil, "`"));
  return name;
}

std::string Scanner::Symbol() {
  if (At(Position() + 1) != '"') return std::string(Name("@"));
  Expect("@");
  return String();
}

absl::string_view Scanner::RawString() {
  const size_t start = Position();
  Expect("\"");
  while (position_ < text_.size() && At(position_) != '"' && At(position_) != '\n') {
    position_ += At(position_) == '\\' ? 2 : 1;
  }
  if (At(position_) != '"') {
    position_ = start;
    Fail(Invalid("a string has no closing quote"));
    return "";
  }
  ++position_;
  return text_.substr(start + 1, position_ - start - 2);
}

std::string Scanner::String() {
  absl::string_view raw = RawString();
  std::string value;
  for (size_t escape = raw.find('\\'); escape != absl::string_view::npos; escape = raw.find('\\')) {
    absl::StrAppend(&value, raw.substr(0, escape));
    const absl::string_view code = raw.substr(escape + 1, 2);
    const bool is_hex = code.size() == 2 && IsHexDigit(code[0]) && IsHexDigit(code[1]);
    if (is_hex) {
      value += absl::HexStringToBytes(code);
    } else if (const size_t known = absl::string_view("nt\"\\").find(code[0]);
               known != absl::string_view::npos) {
      value += "\n\t\"\\"[known];
    } else {
      Fail(Invalid("the string before this has the unknown escape \\%s",
                   absl::CHexEscape(code.substr(0, 1))));
      return "";
    }
    raw.remove_prefix(escape + (is_hex ? 3 : 2));
  }
  absl::StrAppend(&value, raw);
  return value;
}

absl::string_view Scanner::Number() {
  const size_t start = Position();
  if (At(position_) == '-') ++position_;
  if (At(position_) == '0' && At(position_ + 1) == 'x' && IsHexDigit(At(position_ + 2))) {
    position_ += 2;
    TakeWhile(IsHexDigit);
  } else if (TakeWhile(IsDigit).empty()) {
    position_ = start;
    FailExpecting("a number");
  } else if (At(position_) == '.') {
    ++position_;
    TakeWhile(IsDigit);
    const size_t digits =
        position_ + (At(position_ + 1) == '-' || At(position_ + 1) == '+' ? 2 : 1);
    if (absl::ascii_tolower(At(position_)) == 'e' && IsDigit(At(digits))) {
      position_ = digits;
      TakeWhile(IsDigit);
    }
  }
  return ok() ? text_.substr(start, position_ - start) : "";
}

int64_t Scanner::Integer() {
  const size_t start = Position();
  const absl::string_view number = Number();
  int64_t value = 0;
  const bool is_hex = absl::StrContains(number, 'x');
  if (is_hex ? absl::SimpleHexAtoi(number, &value) : absl::SimpleAtoi(number, &value)) return value;
  position_ = start;
  FailExpecting("an integer of 64 bits");
  return 0;
}

bool Scanner::AcceptDimension(int64_t& size) {
  const size_t start = Position();
  if (Accept("?")) {
    size = kDynamicSize;
  } else if (!IsDigit(Peek())) {
    return false;
  } else if (!absl::SimpleAtoi(TakeWhile(IsDigit), &size)) {
    position_ = start;
    FailExpecting("a size that fits in 64 bits");
  }
  Expect("x");
  return ok();
}

void Scanner::ListUntil(absl::string_view close, absl::FunctionRef<void()> read_item) {
  if (!ok() || Accept(close)) return;
  do {
    read_item();
  } while (Accept(","));
  if (!Accept(close)) FailExpecting(absl::StrCat("`,` or `", close, "`"));
}

void Scanner::SkipToken() {
  if (Peek() == '"') {
    RawString();
  } else if (!AtEnd() && !Accept("->") && TakeWhile(InWord).empty()) {
    ++position_;
  }
}

void Scanner::SkipBrackets() {
  const size_t start = Position();
  int64_t depth = 0;
  do {
    if (AtEnd()) {
      position_ = start;
      return Fail(Invalid("a bracket is never closed"));
    }
    const char next = At(position_);
    if (next == '(' || next == '[' || next == '{' || next == '<') ++depth;
    if (next == ')' || next == ']' || next == '}' || next == '>') --depth;
    SkipToken();
  } while (depth > 0);
}

void Scanner::Fail(const absl::Status& error) {
  if (ok() && !error.ok()) state_.Fail(WithContext(error, ToString(Here())));
}

void Scanner::FailExpecting(absl::string_view what) {
  constexpr size_t kShownBytes = 24;
  if (!ok()) return;
  if (AtEnd()) return Fail(Invalid("expected %s, found the end of the text", what));
  absl::string_view found = text_.substr(position_, kShownBytes);
  found = found.substr(0, found.find_first_of("\r\n"));
  std::string shown;
  for (char c : found) {
    shown += absl::ascii_isprint(c) ? std::string(1, c) : absl::CHexEscape({&c, 1});
  }
  Fail(Invalid("expected %s, found `%s`", what, shown));
}

}  // namespace tenon::hlo::text
