// Mesh axes as arithmetic on device numbers, which lets the axes of different meshes be compared.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "core/compiler/stablehlo/module.h"

namespace tenon::hlo {

// The value (device / stride) % size, where `size` is prime. A mesh axis is a run of these.
struct Digit {
  int64_t stride = 1;
  int64_t size = 1;

  bool operator==(const Digit&) const = default;
};

// The most significant first. No two clash.
using Digits = absl::InlinedVector<Digit, 4>;

// Whether `digit` cannot change unless one of `others` does.
bool Clashes(const Digit& digit, const Digits& others);

// How many values the digits have together. The one that they have on a device is its position.
int64_t SizeOf(const Digits& digits);

// The sets of devices that differ only in `digits`, each in the order of their positions.
std::vector<Dims> GroupsAlong(const Digits& digits, int64_t devices);

class Mesh {
 public:
  // `mesh` is one, or its name. Unless it has no axes, it must have `devices` devices.
  static absl::StatusOr<Mesh> Read(const Module& module, const Attribute* mesh, int64_t devices);

  // Each of `axes` is a name or an axis reference.
  absl::StatusOr<Digits> DigitsOf(absl::Span<const Attribute> axes) const;

  // The digits of each axis that has any.
  std::vector<Digits> WholeAxes() const;

  // The device in each place; empty for 0, 1, 2 ... A mesh without axes may name one device.
  const Dims& device_ids() const { return device_ids_; }

 private:
  struct Axis {
    std::string name;
    int64_t stride = 1;
    int64_t size = 1;
  };

  absl::Status ReadAxes(const Attributes& mesh, int64_t devices);
  absl::Status ReadDeviceIds(const Attributes& mesh, int64_t devices);
  absl::StatusOr<Digits> DigitsOf(const Attribute& axis) const;

  std::vector<Axis> axes_;
  Dims device_ids_;
};

// The groups of a collective that names them by axes of a mesh.
absl::StatusOr<std::vector<Dims>> GroupsAlongAxes(const Module& module, const Attributes& groups,
                                                  int64_t devices);

}  // namespace tenon::hlo
