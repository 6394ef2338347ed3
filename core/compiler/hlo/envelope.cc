#include "core/compiler/hlo/envelope.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "core/compiler/hlo/message.h"
#include "core/compiler/hlo/schema.h"

namespace tenon::hlo::proto {
namespace {

// Takes the field `number` from the front, if it is there. It may be cut short.
std::optional<absl::string_view> TakeField(absl::string_view& bytes, int number) {
  const uint32_t tag = protozero::tag_and_type(number, protozero::pbf_wire_type::length_delimited);
  if (bytes.empty() || bytes[0] != static_cast<char>(tag)) return std::nullopt;
  const char* next = bytes.data() + 1;
  uint64_t size = 0;
  try {
    size = protozero::decode_varint(&next, bytes.data() + bytes.size());
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  bytes.remove_prefix(next - bytes.data());
  const absl::string_view field = bytes.substr(0, size);
  bytes.remove_prefix(field.size());
  return field;
}

// Writers put fields in the order of their numbers.
bool StartsLikeModule(absl::string_view bytes) {
  TakeField(bytes, module_proto::kName);
  TakeField(bytes, module_proto::kEntryName);
  return TakeField(bytes, module_proto::kComputations).has_value();
}

}  // namespace

std::optional<absl::string_view> FindModule(absl::string_view bytes) {
  constexpr int kMaxWrappers = 2;
  // An HloProto can itself start like a module, so the innermost match counts.
  std::optional<absl::string_view> module;
  for (int depth = 0; depth <= kMaxWrappers; ++depth) {
    if (StartsLikeModule(bytes)) module = bytes;
    const std::optional<absl::string_view> wrapped = TakeField(bytes, wrapper_proto::kWrapped);
    if (!wrapped) break;
    bytes = *wrapped;
  }
  return module;
}

std::string WithConfig(absl::string_view module, const Grid& grid) {
  ReadState state(module.size());
  const absl::string_view shape = Message(state, module).String(module_proto::kProgramShape);
  std::string config;
  protozero::pbf_writer settings(config);
  settings.add_bytes(config_proto::kProgramShape, shape.data(), shape.size());
  settings.add_int64(config_proto::kReplicas, grid.replicas);
  settings.add_int64(config_proto::kPartitions, grid.partitions);

  std::string bytes;
  protozero::pbf_writer wrapper(bytes);
  wrapper.add_bytes(wrapper_proto::kWrapped, module.data(), module.size());
  wrapper.add_bytes(wrapper_proto::kConfig, config);
  return bytes;
}

}  // namespace tenon::hlo::proto
