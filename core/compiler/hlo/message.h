// A protobuf message, whose fields are asked for by number.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/strings/string_view.h"
#include "core/base/shape.h"
#include "core/compiler/stablehlo/read_state.h"

namespace tenon::hlo::proto {

// An absent field reads as zero or empty. Damage goes to `state`. The bytes must outlive it.
class Message {
 public:
  Message(ReadState& state, absl::string_view bytes);

  ReadState& state() const { return *state_; }

  bool Has(int number) const { return Last(number) != nullptr; }
  int64_t Int(int number) const;
  float Float(int number) const;
  absl::string_view String(int number) const;
  Message Child(int number) const { return {*state_, String(number)}; }

  // Repeated fields, packed or not.
  Dims Ints(int number) const;
  std::vector<absl::string_view> Strings(int number) const;
  std::vector<Message> Children(int number) const;
  // The bytes of strings, or of numbers of fixed width, one after another.
  std::string Joined(int number) const;

 private:
  struct Field {
    uint32_t number;
    bool is_varint;
    uint64_t varint;
    absl::string_view bytes;
  };

  const Field* Last(int number) const;
  void FailAsDamaged(absl::string_view cause) const;

  ReadState* state_;
  std::vector<Field> fields_;
};

}  // namespace tenon::hlo::proto
