#include "tests/simulator/cuda/syntax.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "tests/simulator/common/error.h"

namespace tenon::sim::ptx {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

bool IsInWord(char c) {
  return IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '.' || c == '%' ||
         c == '_' || c == '$';
}

// A token is a word, which may hold dots, or any other single character.
class Tokens {
 public:
  explicit Tokens(std::string_view text) : text_(text) { Take(); }

  // Empty at the end.
  std::string_view next() const { return next_; }

  std::string_view Take() {
    SkipBlanks();
    const size_t start = position_;
    while (position_ < text_.size() && IsInWord(text_[position_])) ++position_;
    if (position_ == start && position_ < text_.size()) ++position_;
    return std::exchange(next_, text_.substr(start, position_ - start));
  }

  bool Accept(std::string_view token) {
    if (next_ != token) return false;
    Take();
    return true;
  }

  void Expect(std::string_view token) {
    if (!Accept(token)) Fail(Text("'", token, "'"));
  }

  std::string_view Word() {
    if (next_.empty() || !IsInWord(next_[0])) Fail("a name");
    return Take();
  }

  std::string_view Identifier() {
    if (next_.find('.') != std::string_view::npos) Fail("a name without a dot");
    return Word();
  }

  // Decimal, or hexadecimal after 0x (an integer), 0f or 0d (a float's bits).
  uint64_t Number() {
    const bool negative = Accept("-");
    std::string_view digits = next_;
    const bool hexadecimal = digits.size() > 2 && digits[0] == '0' && !IsDigit(digits[1]);
    if (hexadecimal) digits.remove_prefix(2);
    if (digits.ends_with('U')) digits.remove_suffix(1);
    const uint64_t value = ValueOf(digits, hexadecimal ? 16 : 10);
    Take();
    return negative ? -value : value;
  }

  uint64_t ValueOf(std::string_view digits, int base = 10) const {
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value, base);
    if (error != std::errc() || end != digits.end()) Fail("a number");
    return value;
  }

  [[noreturn]] void Fail(std::string_view expected) const {
    Bug(kInvalidPtx, "line ", LineOf(next_, text_), ": expected ", expected, ", found '", next_,
        "'");
  }

 private:
  void SkipBlanks() {
    while (position_ < text_.size()) {
      if (text_[position_] == '/' && text_.substr(position_, 2) == "//") {
        position_ = std::min(text_.find('\n', position_), text_.size());
      } else if (text_[position_] <= ' ') {
        ++position_;
      } else {
        return;
      }
    }
  }

  std::string_view text_;
  size_t position_ = 0;
  std::string_view next_;
};

class Parser {
 public:
  explicit Parser(std::string_view text) : tokens_(text) {}

  Module ParseModule() {
    Module module;
    ParseHeader(module);
    while (!tokens_.next().empty()) {
      tokens_.Accept(".visible");
      if (tokens_.Accept(".shared")) {
        module.variables.push_back(ParseDeclaration(Space::kShared));
        tokens_.Expect(";");
      } else {
        module.entries.push_back(ParseEntry());
      }
    }
    return module;
  }

 private:
  void ParseHeader(Module& module) {
    tokens_.Expect(".version");
    std::string_view version = tokens_.Word();
    module.version = 10 * tokens_.ValueOf(TakeModifier(version));
    module.version += tokens_.ValueOf(version);
    tokens_.Expect(".target");
    if (!tokens_.next().starts_with("sm_")) tokens_.Fail("a target such as sm_90");
    module.target = tokens_.ValueOf(tokens_.next().substr(3));
    tokens_.Take();
    tokens_.Expect(".address_size");
    tokens_.Expect("64");
  }

  Entry ParseEntry() {
    tokens_.Expect(".entry");
    Entry entry = {.name = tokens_.Identifier(), .parameters = ParseParameters()};
    if (tokens_.Accept(".maxntid")) {
      entry.max_threads = tokens_.Number();
      while (tokens_.Accept(",")) entry.max_threads *= tokens_.Number();
    }
    if (tokens_.Accept(".minnctapersm")) tokens_.Number();
    ParseScope(entry.body);
    return entry;
  }

  std::vector<Declaration> ParseParameters() {
    std::vector<Declaration> parameters;
    tokens_.Expect("(");
    while (!tokens_.Accept(")")) {
      if (!parameters.empty()) tokens_.Expect(",");
      tokens_.Expect(".param");
      parameters.push_back(ParseDeclaration(Space::kParameter));
    }
    return parameters;
  }

  Declaration ParseDeclaration(Space space) {
    Declaration declaration{.space = space};
    if (tokens_.Accept(".align")) declaration.alignment = tokens_.Number();
    if (tokens_.next().starts_with('.')) declaration.bytes = TypeBytes(tokens_.next().substr(1));
    if (declaration.bytes == 0) tokens_.Fail("a type");
    tokens_.Take();
    declaration.alignment = std::max(declaration.alignment, declaration.bytes);
    if (tokens_.Accept(".ptr")) {
      tokens_.Accept(".global");
      if (tokens_.Accept(".align")) tokens_.Number();
    }
    declaration.name = tokens_.Identifier();
    if (tokens_.Accept("<")) {
      declaration.numbered = tokens_.Number();
      tokens_.Expect(">");
    } else if (tokens_.Accept("[")) {
      declaration.bytes *= tokens_.Number();
      tokens_.Expect("]");
    }
    return declaration;
  }

  void ParseScope(std::vector<Statement>& body) {
    tokens_.Expect("{");
    while (!tokens_.Accept("}")) {
      if (tokens_.next() == "{") {
        ParseScope(body);
      } else if (tokens_.Accept(".pragma")) {
        while (!tokens_.next().empty() && !tokens_.Accept(";")) tokens_.Take();
      } else if (tokens_.next() == ".reg" || tokens_.next() == ".shared") {
        const Space space = tokens_.Take() == ".reg" ? Space::kRegister : Space::kShared;
        body.emplace_back(ParseDeclaration(space));
        tokens_.Expect(";");
      } else {
        body.push_back(ParseInstructionOrLabel());
      }
    }
  }

  Statement ParseInstructionOrLabel() {
    const auto* start = tokens_.next().begin();
    Instruction instruction;
    if (tokens_.Accept("@")) {
      instruction.guard_negated = tokens_.Accept("!");
      instruction.guard = tokens_.Word();
    }
    instruction.mnemonic = tokens_.Word();
    if (tokens_.Accept(":")) return Label{instruction.mnemonic};
    instruction.operands = ParseOperands(";");
    instruction.text = {start, tokens_.Take().begin()};
    return instruction;
  }

  // Stops before `closer`.
  std::vector<Operand> ParseOperands(std::string_view closer) {
    std::vector<Operand> operands;
    operands.reserve(4);
    while (tokens_.next() != closer) {
      if (!operands.empty()) tokens_.Expect(",");
      operands.push_back(ParseOperand());
    }
    return operands;
  }

  Operand ParseOperand() {
    const std::string_view next = tokens_.next();
    if (tokens_.Accept("{")) {
      Operand list{.kind = Operand::kList, .elements = ParseOperands("}")};
      tokens_.Take();
      return list;
    }
    if (tokens_.Accept("[")) {
      Operand address{.kind = Operand::kAddress, .name = tokens_.Word()};
      if (tokens_.Accept("+")) address.number = tokens_.Number();
      tokens_.Expect("]");
      return address;
    }
    if (next == "-" || (!next.empty() && IsDigit(next[0]))) {
      return {.kind = Operand::kNumber, .number = tokens_.Number()};
    }
    return {.name = tokens_.Word()};
  }

  Tokens tokens_;
};

}  // namespace

Module Parse(std::string_view text) { return Parser(text).ParseModule(); }

std::string_view TakeModifier(std::string_view& mnemonic) {
  const std::string_view first = mnemonic.substr(0, mnemonic.find('.'));
  mnemonic.remove_prefix(std::min(first.size() + 1, mnemonic.size()));
  return first;
}

uint32_t TypeBytes(std::string_view type) {
  if (type == "pred") return 1;
  if (type.find_first_of("bsuf") != 0) return 0;
  uint32_t bytes = 1;
  for (const std::string_view bits : {"8", "16", "32", "64"}) {
    if (type.substr(1) == bits) return bytes;
    bytes *= 2;
  }
  return 0;
}

}  // namespace tenon::sim::ptx
