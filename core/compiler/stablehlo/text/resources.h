// The blobs at the end of a text, in which exporters keep weights:
//
//   {-# dialect_resources: { builtin: { NAME: "0x..." } } #-}
#pragma once

#include <map>
#include <string>
#include <utility>

#include "core/base/hash_table.h"
#include "core/compiler/stablehlo/attributes.h"
#include "core/compiler/stablehlo/text/scanner.h"

namespace tenon::hlo::text {

class Resources {
 public:
  explicit Resources(Scanner& in) : in_(in) {}

  // The `<NAME>` of `dense_resource<NAME>`, as a tensor of `shape`.
  Attribute ReadElements(const Shape& shape);

 private:
  std::string ReadKey();
  absl::StatusOr<Literal> Decode(const std::string& name, const Shape& shape);
  // Blobs follow their uses, so the first use looks for them all.
  void FindBlobs();
  void ReadGroups();

  Scanner& in_;
  bool has_searched_ = false;
  HashMap<std::string, absl::string_view> blobs_;  // As written, in hexadecimal.
  // Constants of several shapes may share a blob, and then share its bytes.
  std::map<std::pair<std::string, ElementType>, Literal> decoded_;
};

}  // namespace tenon::hlo::text
