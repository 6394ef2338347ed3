// What is known about each Opcode.
#include "core/compiler/graph/scalar.h"

namespace tenon {
namespace {

enum class Family : uint8_t { kOther, kDivision, kComparison, kConversion };

struct OpcodeInfo {
  const char* name;
  int arity = 0;
  Family family = Family::kOther;
  bool commutes = false;
};

constexpr OpcodeInfo Commutative(const char* name, Family family = Family::kOther) {
  return {name, 2, family, true};
}

constexpr OpcodeInfo InfoOf(Opcode opcode) {
  using enum Opcode;
  switch (opcode) {
    case kConstant: return {"constant"};
    case kAxis: return {"axis"};
    case kPlaceholder: return {"placeholder"};
    case kLoad: return {"load"};
    case kCallIf: return {"call_if"};
    case kSum: return {"sum"};
    case kFloorDiv: return {"floor_div"};
    case kFloorMod: return {"floor_mod"};
    case kAdd: return Commutative("add");
    case kSub: return {"sub", 2};
    case kMul: return Commutative("mul");
    case kDiv: return {"div", 2, Family::kDivision};
    case kDivU: return {"div_u", 2, Family::kDivision};
    case kRem: return {"rem", 2, Family::kDivision};
    case kRemU: return {"rem_u", 2, Family::kDivision};
    case kMin: return Commutative("min");
    case kMax: return Commutative("max");
    case kMinU: return Commutative("min_u");
    case kMaxU: return Commutative("max_u");
    case kNeg: return {"neg", 1};
    case kAbs: return {"abs", 1};
    case kSqrt: return {"sqrt", 1};
    case kFloor: return {"floor", 1};
    case kCeil: return {"ceil", 1};
    case kTrunc: return {"trunc", 1};
    case kRoundEven: return {"round_even", 1};
    case kFma: return {"fma", 3};
    case kAnd: return Commutative("and");
    case kOr: return Commutative("or");
    case kXor: return Commutative("xor");
    case kShl: return {"shl", 2};
    case kShr: return {"shr", 2};
    case kShrU: return {"shr_u", 2};
    case kPopCount: return {"pop_count", 1};
    case kLeadingZeros: return {"leading_zeros", 1};
    case kEq: return Commutative("eq", Family::kComparison);
    case kNe: return Commutative("ne", Family::kComparison);
    case kLt: return {"lt", 2, Family::kComparison};
    case kLe: return {"le", 2, Family::kComparison};
    case kLtU: return {"lt_u", 2, Family::kComparison};
    case kLeU: return {"le_u", 2, Family::kComparison};
    case kSelect: return {"select", 3};
    case kConvert: return {"convert", 1, Family::kConversion};
    case kConvertU: return {"convert_u", 1, Family::kConversion};
    case kBitcast: return {"bitcast", 1, Family::kConversion};
  }
  return {"unknown"};
}

}  // namespace

absl::string_view Name(Opcode opcode) { return InfoOf(opcode).name; }
bool Commutes(Opcode opcode) { return InfoOf(opcode).commutes; }
bool Divides(Opcode opcode) { return InfoOf(opcode).family == Family::kDivision; }
bool Compares(Opcode opcode) { return InfoOf(opcode).family == Family::kComparison; }
bool Converts(Opcode opcode) { return InfoOf(opcode).family == Family::kConversion; }
int Arity(Opcode opcode) { return InfoOf(opcode).arity; }

}  // namespace tenon
