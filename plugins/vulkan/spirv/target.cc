#include "plugins/vulkan/spirv/target.h"

#include "core/compiler/code_generator.h"
#include "plugins/vulkan/spirv/translate.h"

namespace tenon::vulkan {
namespace {

class SpirvGenerator final : public CodeGenerator {
 public:
  explicit SpirvGenerator(const Architecture& architecture) : architecture_(architecture) {}

  absl::StatusOr<std::string> CompileObject(const KernelLibrary& library,
                                            absl::Span<const int> kernels,
                                            const Target&) const override {
    return Translate(library, library[kernels[0]], architecture_);
  }

  // A driver reads a whole module for each pipeline.
  bool SharesObjects() const override { return false; }
  absl::string_view ObjectExtension() const override { return "spv"; }

 private:
  const Architecture architecture_;
};

std::vector<MatrixUnit> UnitsOf(const Architecture& architecture) {
  std::vector<MatrixUnit> units;
  for (MatrixUnit unit : GpuUnitsOf("vulkan")) {
    const bool is_half = unit.id == MatrixUnit::Id::kCooperativeHalf;
    const MatrixShape& shape = is_half ? architecture.half_matrix : architecture.int8_matrix;
    // With narrower subgroups, a tile that gave each a matrix would not fit in shared memory.
    if (shape.rows == 0 || architecture.subgroup_size < shape.columns) continue;
    unit.rows = shape.rows;
    unit.columns = shape.columns;
    unit.step_words = shape.depth / unit.terms;
    units.push_back(unit);
  }
  return units;
}

}  // namespace

Target SpirvTarget(const Architecture& architecture) {
  return {.generator = std::make_shared<SpirvGenerator>(architecture),
          .triple = "spirv",
          .cpu = Name(architecture),
          .has_fma = architecture.has_fma,
          .has_f64 = architecture.has_f64,
          .has_exact_division = architecture.has_exact_division,
          .subnormals = architecture.keeps_subnormals ? Subnormals::kFast : Subnormals::kFlushed,
          .matrix_units = UnitsOf(architecture),
          .gpu = GpuLimits{.warp_size = architecture.subgroup_size,
                           .shared_bytes = kSharedBytes,
                           .buffer_bytes = int64_t{architecture.buffer_mebibytes} << 20,
                           .has_64_bit_atomics = architecture.has_64_bit_atomics}};
}

}  // namespace tenon::vulkan
