#include "core/compiler/stablehlo/text/resources.h"

#include "core/base/status.h"
#include "core/compiler/stablehlo/literal.h"
#include "core/compiler/stablehlo/text/literal_parser.h"

namespace tenon::hlo::text {
namespace {

// "0x", and the four bytes that give the data's alignment.
constexpr int64_t kHeaderDigits = 10;
constexpr int64_t kHeaderBytes = 4;

}  // namespace

Attribute Resources::ReadElements(const Shape& shape) {
  in_.Fail(CheckShape(shape));
  in_.Expect("<");
  const size_t start = in_.Position();
  const std::string name = ReadKey();
  in_.Expect(">");
  const size_t end = in_.Position();
  if (!has_searched_) FindBlobs();
  if (!in_.ok()) return {};

  absl::StatusOr<Literal> literal = Decode(name, shape);
  in_.Seek(literal.ok() ? end : start);
  in_.Fail(literal.status());
  return in_.ok() ? Attribute::Tensor(*std::move(literal)) : Attribute();
}

std::string Resources::ReadKey() {
  return in_.Peek() == '"' ? in_.String() : std::string(in_.Word());
}

absl::StatusOr<Literal> Resources::Decode(const std::string& name, const Shape& shape) {
  const auto blob = blobs_.find(name);
  if (blob == blobs_.end()) {
    return Invalid(
        "the text has no data for the resource `%.99s`. Print the module again without eliding "
        "large constants or resources, and keep the {-# ... #-} at its end",
        name);
  }
  const int64_t bytes = (std::ssize(blob->second) - kHeaderDigits) / 2;
  if (bytes != ByteSize(shape) || std::ssize(blob->second) < kHeaderDigits) {
    return Invalid("the resource `%.99s` has %d bytes after its alignment; %s takes %d", name,
                   bytes, ToString(shape), ByteSize(shape));
  }
  Literal& literal = decoded_[{name, shape.type}];
  if (literal.bytes == nullptr) {
    TENON_ASSIGN_OR_RETURN(std::string data, DecodeHex(blob->second));
    data.erase(0, kHeaderBytes);
    TENON_ASSIGN_OR_RETURN(literal, MakeLiteral(shape, std::move(data)));
  }
  return Literal{shape, literal.is_splat, literal.bytes};
}

void Resources::FindBlobs() {
  has_searched_ = true;
  in_.Seek(0);
  while (!in_.AtEnd()) {
    if (!in_.Accept("{-#")) {
      in_.SkipToken();
      continue;
    }
    in_.ListUntil("#-}", [&] {
      const bool is_of_dialects = in_.Word() == "dialect_resources";
      in_.Expect(":");
      is_of_dialects ? ReadGroups() : in_.SkipBrackets();
    });
  }
}

void Resources::ReadGroups() {
  in_.Expect("{");
  in_.ListUntil("}", [&] {
    const bool is_builtin = in_.Word() == "builtin";
    in_.Expect(":");
    if (!is_builtin) return in_.SkipBrackets();
    in_.Expect("{");
    in_.ListUntil("}", [&] {
      std::string name = ReadKey();
      in_.Expect(":");
      if (blobs_.contains(name)) in_.Fail(Invalid("the resource `%.99s` is given twice", name));
      blobs_.emplace(std::move(name), in_.RawString());
    });
  });
}

}  // namespace tenon::hlo::text
