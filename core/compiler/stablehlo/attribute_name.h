// The names by which code reads attributes. One that is misspelt does not compile.
#pragma once

#include <string_view>

#include "absl/strings/string_view.h"

namespace tenon::hlo {

// clang-format off
inline constexpr std::string_view kAttributeNames[] = {
    // Of ops, as op_table.cc describes them.
    "accumulation_type", "all_gather_dim", "allow_imprecise_accumulation", "allowed_direction",
    "api_version", "backend_config", "base_dilations", "batch_dims", "batch_group_count",
    "broadcast_dimensions", "broadcast_sizes", "call_target_name", "called_computations", "callee",
    "channel_id", "channel_type", "collapsed_slice_dims", "compare_type", "comparison_direction",
    "composite_attributes", "concat_dimension", "decomposition", "dim", "dimension", "dimensions",
    "edge_padding_high", "edge_padding_low", "einsum_config", "epsilon", "exponent_bits",
    "feature_group_count", "feature_index", "fft_length", "fft_type", "group_id",
    "has_dynamic_root", "has_side_effect", "in_shardings", "index", "index_vector_dim",
    "indices_are_sorted", "infeed_config", "input_batch_dimension", "input_batching_dims",
    "input_feature_dimension", "input_spatial_dimensions", "inserted_window_dims",
    "interior_padding", "iota_dimension", "is_associative", "is_host_transfer", "is_reverse",
    "is_stable", "k", "kernel_input_feature_dimension", "kernel_output_feature_dimension",
    "kernel_spatial_dimensions", "known_expanding_dimensions", "known_nonexpanding_dimensions",
    "layout", "left_side", "lhs_batching_dimensions", "lhs_component_count",
    "lhs_contracting_dimensions", "lhs_dilation", "lhs_precision_type", "lhs_ragged_dimensions",
    "limit_indices", "lower", "mantissa_bits", "manual_axes", "name", "num_primitive_operations",
    "offset_dims", "operandSegmentSizes", "operand_batching_dims", "operand_layouts",
    "out_shardings", "outfeed_config", "output_batch_dimension", "output_feature_dimension",
    "output_operand_aliases", "output_spatial_dimensions", "padding", "permutation",
    "precision_config", "replica_groups", "result_accuracy", "result_layouts", "result_tilings",
    "rhs_batching_dimensions", "rhs_component_count", "rhs_contracting_dimensions", "rhs_dilation",
    "rhs_group_dimensions", "rhs_precision_type", "rng_algorithm", "rng_distribution",
    "scan_dim_size", "scatter_dimension", "scatter_dims_to_operand_dims",
    "scatter_indices_batching_dims", "sharding", "slice_sizes", "source_target_pairs",
    "split_count", "split_dimension", "start_index_map", "start_indices",
    "start_indices_batching_dims", "strides", "transpose_a", "unique_indices", "unit_diagonal",
    "update_window_dims", "use_global_device_ids", "value", "version", "window_dilations",
    "window_dimensions", "window_reversal", "window_strides",
    // Of functions and modules, and the fields of structs and of custom calls' configurations.
    "arg_attrs", "atol", "axes", "closed", "device_ids", "error_message", "factor_sizes",
    "function_type", "handle", "indices_of_shape_operands", "largest", "mesh", "mode",
    "need_replication_factors", "num_batch_dims", "operand_index", "operand_mappings",
    "operand_tuple_indices", "output_tuple_indices", "pre_size", "ragged_dot_dimension_numbers",
    "reduction", "reduction_dim", "replicated", "res_attrs", "result_mappings", "rtol", "size",
    "sub_axis", "sym_name", "sym_visibility", "type", "ulps", "unreduced",
    // What hosts add.
    "jax.buffer_donor", "mhlo.attributes", "mhlo.backend_config", "mhlo.frontend_attributes",
    "mhlo.memory_kind", "mhlo.num_partitions", "mhlo.num_replicas", "mhlo.sharding", "sdy.sharding",
    "sdy.sharding_rule", "tf.aliasing_output",
    // What Tenon's own steps leave for later ones.
    "tenon.dynamic_axes", "tenon.excerpts", "tenon.fingerprint", "tenon.public_functions",
    "tenon.quantized_type", "tenon.scatters_whole_windows", "tenon.starts",
};
// clang-format on

class AttributeName : public absl::string_view {
 public:
  constexpr AttributeName() = default;
  consteval AttributeName(const char* name) : absl::string_view(name) {
    for (const std::string_view known : kAttributeNames) {
      if (known == name) return;
    }
    AddItToTheListOfAttributeNames();
  }

 private:
  static void AddItToTheListOfAttributeNames();  // Not constexpr, so the compiler's error names it.
};

}  // namespace tenon::hlo
