#include "core/compiler/stablehlo/print.h"

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/base/format.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::hlo {
namespace {

constexpr int64_t kMaxElements = 16;
// An attribute's parts are shared, so in full it could be far longer than its program.
constexpr size_t kMaxAttributeBytes = 2000;

std::string ElementToString(const Literal& literal, int64_t index) {
  const ElementType type = literal.shape.type;
  if (IsComplex(type)) {
    const Literal parts{.shape = {PartType(type)}, .bytes = literal.bytes};
    return absl::StrCat("(", ElementToString(parts, 2 * index), ", ",
                        ElementToString(parts, 2 * index + 1), ")");
  }
  const uint64_t bits = ElementBits(literal, index);
  if (IsFloat(type)) {
    return Format("%.*g", type == ElementType::kF64 ? 17 : 9, DecodeFloat(type, bits));
  }
  return IsSigned(type) ? absl::StrCat(DecodeInteger(type, bits)) : absl::StrCat(bits);
}

std::string LiteralToString(const Literal& literal) {
  const int64_t count = literal.is_splat ? 1 : Product(literal.shape.dims);
  std::string text = count > kMaxElements ? "..." : "";
  for (int64_t i = 0; i < count && count <= kMaxElements; ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ", ElementToString(literal, i));
  }
  return absl::StrCat("dense<", text, "> : ", ToString(literal.shape));
}

// Starts the next item of a list. False, having written "...", if `text` is long enough.
bool StartItem(bool& first, std::string& text) {
  if (!first) text += ", ";
  first = false;
  if (text.size() <= kMaxAttributeBytes) return true;
  text += "...";
  return false;
}

void Append(const Attribute& attribute, std::string& text);

void Append(const Attributes& attributes, std::string& text) {
  text += "{";
  bool first = true;
  for (const auto& [name, value] : attributes) {
    if (!StartItem(first, text)) break;
    absl::StrAppend(&text, name, " = ");
    Append(value, text);
  }
  text += "}";
}

void Append(const std::vector<Attribute>& list, std::string& text) {
  text += "[";
  bool first = true;
  for (const Attribute& value : list) {
    if (!StartItem(first, text)) break;
    Append(value, text);
  }
  text += "]";
}

void Append(const Attribute& attribute, std::string& text) {
  if (const auto* flag = attribute.As<bool>()) {
    text += *flag ? "true" : "false";
  } else if (const auto* integer = attribute.As<int64_t>()) {
    absl::StrAppend(&text, *integer);
  } else if (const auto* real = attribute.As<double>()) {
    text += Format("%#g", *real);
  } else if (const auto* string = attribute.As<std::string>()) {
    absl::StrAppend(&text, "\"", absl::Utf8SafeCHexEscape(string->substr(0, kMaxAttributeBytes)),
                    string->size() > kMaxAttributeBytes ? "...\"" : "\"");
  } else if (const auto* ints = attribute.As<Dims>()) {
    const auto shown = absl::MakeConstSpan(*ints).subspan(0, kMaxAttributeBytes);
    absl::StrAppend(&text, "[", absl::StrJoin(shown, ", "),
                    shown.size() < ints->size() ? "...]" : "]");
  } else if (const auto* tensor = attribute.As<Literal>()) {
    text += LiteralToString(*tensor);
  } else if (const auto* type = attribute.As<Type>()) {
    text += ToString(*type);
  } else if (const auto* list = attribute.As<std::vector<Attribute>>()) {
    Append(*list, text);
  } else if (const auto* dictionary = attribute.As<Attributes>()) {
    Append(*dictionary, text);
  } else {
    text += "<unknown>";
  }
}

// With a space before it, or nothing if there are none.
std::string Trailing(const Attributes& attributes) {
  if (attributes.empty()) return "";
  std::string text = " ";
  Append(attributes, text);
  return text;
}

std::string Uses(const std::vector<ValueId>& values) {
  return values.empty() ? "" : "%" + absl::StrJoin(values, ", %");
}

class FunctionPrinter {
 public:
  FunctionPrinter(const Function& function, std::string& text) : function_(function), text_(text) {}

  void Print() {
    absl::StrAppend(&text_, "\nfunc @", function_.name, "(");
    for (size_t i = 0; i < function_.body.arguments.size(); ++i) {
      absl::StrAppend(&text_, i == 0 ? "" : ", ", Definition(function_.body.arguments[i]),
                      Trailing(function_.argument_attributes[i]));
    }
    text_ += ") -> (";
    for (size_t i = 0; i < function_.result_types.size(); ++i) {
      absl::StrAppend(&text_, i == 0 ? "" : ", ", ToString(function_.result_types[i]),
                      Trailing(function_.result_attributes[i]));
    }
    text_ += ")\n";
    if (function_.has_body) PrintBody(function_.body, "  ");
  }

 private:
  std::string Definition(ValueId value) const {
    return absl::StrCat("%", value, ": ", ToString(function_.value_types[value]));
  }

  std::string Definitions(const std::vector<ValueId>& values) const {
    return absl::StrJoin(values, ", ",
                         [&](std::string* out, ValueId value) { *out += Definition(value); });
  }

  void PrintBody(const Region& region, const std::string& indent) {
    for (const Op& op : region.ops) {
      absl::StrAppend(&text_, indent, Definitions(op.results), op.results.empty() ? "" : " = ",
                      op.name(), "(", Uses(op.operands), ")", Trailing(op.attributes),
                      op.location.known() ? "  // " : "", ToString(op.location), "\n");
      for (const Region& inner : op.regions) {
        absl::StrAppend(&text_, indent, "  region(", Definitions(inner.arguments), ")\n");
        PrintBody(inner, indent + "    ");
      }
    }
    absl::StrAppend(&text_, indent, "return(", Uses(region.results), ")\n");
  }

  const Function& function_;
  std::string& text_;
};

}  // namespace

std::string Print(const Module& module) {
  std::string text = absl::StrCat("module @", module.name, Trailing(module.attributes), "\n");
  for (const auto& [name, mesh] : module.meshes) {
    absl::StrAppend(&text, "mesh @", name, " = ", ToString(mesh), "\n");
  }
  for (const Function& function : module.functions) FunctionPrinter(function, text).Print();
  return text;
}

std::string ToString(const Attribute& attribute) {
  std::string text;
  Append(attribute, text);
  return text;
}

}  // namespace tenon::hlo
