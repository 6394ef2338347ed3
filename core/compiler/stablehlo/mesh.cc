#include "core/compiler/stablehlo/mesh.h"

#include <algorithm>
#include <set>

#include "core/base/status.h"
#include "core/compiler/stablehlo/literal.h"

namespace tenon::hlo {
namespace {

Digits SplitIntoPrimes(int64_t stride, int64_t size) {
  Digits digits;
  for (int64_t prime = 2; size > 1; ++prime) {
    while (size % prime == 0) {
      size /= prime;
      digits.push_back({stride * size, prime});
    }
  }
  return digits;
}

bool IsAbove(const Digit& high, const Digit& low) {
  return high.stride % (low.stride * low.size) == 0;
}

}  // namespace

bool Clashes(const Digit& digit, const Digits& others) {
  return std::ranges::any_of(
      others, [&](const Digit& other) { return !IsAbove(digit, other) && !IsAbove(other, digit); });
}

int64_t SizeOf(const Digits& digits) {
  int64_t count = 1;
  for (const Digit& digit : digits) count *= digit.size;
  return count;
}

std::vector<Dims> GroupsAlong(const Digits& digits, int64_t devices) {
  Dims offsets = {0};
  for (const Digit& digit : digits) {
    for (const int64_t offset : std::exchange(offsets, {})) {
      for (int64_t i = 0; i < digit.size; ++i) offsets.push_back(offset + i * digit.stride);
    }
  }
  std::vector<Dims> groups;
  groups.reserve(devices / offsets.size());
  std::vector<bool> is_taken(devices);
  for (int64_t first = 0; first < devices; ++first) {
    if (is_taken[first]) continue;
    for (int64_t& device : groups.emplace_back(offsets)) {
      device += first;
      is_taken[device] = true;
    }
  }
  return groups;
}

absl::StatusOr<Mesh> Mesh::Read(const Module& module, const Attribute* mesh, int64_t devices) {
  if (mesh != nullptr && mesh->As<std::string>()) {
    mesh = module.meshes.Find(*mesh->As<std::string>());
  }
  const Attributes* fields = mesh != nullptr ? mesh->As<Attributes>() : nullptr;
  if (fields == nullptr) return Invalid("it names a mesh that the module does not define");
  Mesh result;
  TENON_RETURN_IF_ERROR(result.ReadAxes(*fields, devices));
  TENON_RETURN_IF_ERROR(result.ReadDeviceIds(*fields, devices));
  return result;
}

absl::Status Mesh::ReadAxes(const Attributes& mesh, int64_t devices) {
  int64_t stride = devices;
  for (const Attribute& entry : mesh.List("axes")) {
    const auto* axis = entry.As<Attributes>();
    const int64_t size = axis != nullptr ? axis->Int("size") : 0;
    stride = size > 0 && stride % size == 0 ? stride / size : 0;
    if (stride == 0) break;
    axes_.push_back({std::string(axis->String("name")), stride, size});
  }
  // A function that was exported for one device may be called on many, each of which has it all.
  if (stride == 1 || stride == devices) return absl::OkStatus();
  return Invalid("the size of its mesh is not %d, the number of devices that it is compiled for",
                 devices);
}

absl::Status Mesh::ReadDeviceIds(const Attributes& mesh, int64_t devices) {
  const Literal& ids = mesh.Tensor("device_ids");
  if (ids.bytes == nullptr) return absl::OkStatus();
  const int64_t count = WholeAxes().empty() ? 1 : devices;
  if (ids.shape == Shape{ElementType::kI64, {count}}) {
    for (int64_t i = 0; i < count; ++i) device_ids_.push_back(ElementBits(ids, i));
    const std::set<int64_t> distinct(device_ids_.begin(), device_ids_.end());
    if (distinct.size() == count && *distinct.begin() >= 0 && *distinct.rbegin() < devices) {
      return absl::OkStatus();
    }
  }
  return Invalid("its mesh's device_ids are not %d different numbers below %d", count, devices);
}

absl::StatusOr<Digits> Mesh::DigitsOf(const Attribute& axis) const {
  static const Attributes kNone;
  const Attributes& reference = axis.As<Attributes>() ? *axis.As<Attributes>() : kNone;
  const std::string name =
      axis.As<std::string>() ? *axis.As<std::string>() : std::string(reference.String("name"));
  const auto found = std::ranges::find(axes_, name, &Axis::name);
  if (found == axes_.end()) return Invalid("its mesh has no axis \"%.99s\"", name);
  if (!reference.Has("sub_axis")) return SplitIntoPrimes(found->stride, found->size);

  const int64_t outer = reference.Dictionary("sub_axis").Int("pre_size");
  const int64_t size = reference.Dictionary("sub_axis").Int("size");
  if (outer < 1 || size < 1 || found->size % outer != 0 || found->size / outer % size != 0) {
    return Invalid("(%d)%d is not a part of the mesh axis \"%.99s\"", outer, size, name);
  }
  return SplitIntoPrimes(found->stride * (found->size / outer / size), size);
}

absl::StatusOr<Digits> Mesh::DigitsOf(absl::Span<const Attribute> axes) const {
  Digits digits;
  for (const Attribute& axis : axes) {
    TENON_ASSIGN_OR_RETURN(const Digits more, DigitsOf(axis));
    for (const Digit& digit : more) {
      if (Clashes(digit, digits)) return Invalid("it names a mesh axis twice");
      digits.push_back(digit);
    }
  }
  return digits;
}

std::vector<Digits> Mesh::WholeAxes() const {
  std::vector<Digits> axes;
  for (const Axis& axis : axes_) {
    if (axis.size > 1) axes.push_back(SplitIntoPrimes(axis.stride, axis.size));
  }
  return axes;
}

absl::StatusOr<std::vector<Dims>> GroupsAlongAxes(const Module& module, const Attributes& groups,
                                                  int64_t devices) {
  TENON_ASSIGN_OR_RETURN(const Mesh mesh, Mesh::Read(module, groups.Find("mesh"), devices));
  TENON_ASSIGN_OR_RETURN(const Digits digits, mesh.DigitsOf(groups.List("axes")));
  std::vector<Dims> rows = GroupsAlong(digits, devices);
  if (mesh.device_ids().size() != devices) return rows;
  for (Dims& row : rows) {
    for (int64_t& number : row) number = mesh.device_ids()[number];
  }
  return rows;
}

}  // namespace tenon::hlo
