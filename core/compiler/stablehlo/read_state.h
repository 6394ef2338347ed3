// What the parts of a reader share: the first error, and the limits on hostile input.
#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "core/compiler/stablehlo/attributes.h"

namespace tenon::hlo {

// A reader's functions return plain values. After an error they stop consuming input and return
// zeros and empty lists, so callers test `ok()` only before they index with what they read.
class ReadState {
 public:
  explicit ReadState(size_t program_bytes);

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  // Keeps the first error.
  void Fail(const absl::Status& error) { status_.Update(error); }

  // A few bytes can refer to something large many times over. Copies of what is shared go through
  // these, which fail once the total is out of proportion to the program.
  Type Copy(const Type& type);
  // For an op that will have its operand of this type checked.
  void Use(const Type& type) { SpendOn(type, 0); }
  Attribute Share(const Attribute& attribute);
  void Set(Attributes& attributes, absl::string_view name, const Attribute& value);
  void SetAll(Attributes& attributes, const Attributes& values);
  // For any other copy. A node is about as large as one type or attribute.
  void Spend(int64_t nodes);

  // Counts one level of nesting for as long as it lives, and fails past the limit.
  class Nested {
   public:
    enum Kind { kRegion, kValue };

    Nested(ReadState& state, Kind kind);
    ~Nested() { --depth_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    int& depth_;
  };

 private:
  void SpendOn(const Type& type, int depth);
  void CheckValueDepth(int depth);

  absl::Status status_;
  int64_t nodes_left_;
  int region_depth_ = -1;  // A function's body is not nested.
  int value_depth_ = -1;   // Of attributes and types.
};

}  // namespace tenon::hlo
