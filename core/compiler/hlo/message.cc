#include "core/compiler/hlo/message.h"

#include <cstring>
#include <protozero/pbf_reader.hpp>

#include "core/base/status.h"

namespace tenon::hlo::proto {

using protozero::pbf_wire_type;

Message::Message(ReadState& state, absl::string_view bytes) : state_(&state) {
  try {
    for (protozero::pbf_reader in(bytes.data(), bytes.size()); state.ok() && in.next();) {
      Field field{in.tag(), in.wire_type() == pbf_wire_type::varint};
      if (field.is_varint) {
        field.varint = in.get_uint64();
      } else if (in.wire_type() == pbf_wire_type::length_delimited) {
        const protozero::data_view view = in.get_view();
        field.bytes = {view.data(), view.size()};
      } else {
        const size_t start = bytes.size() - in.length();
        in.skip();
        field.bytes = bytes.substr(start, bytes.size() - in.length() - start);
      }
      fields_.push_back(field);
    }
  } catch (const protozero::exception& error) {
    FailAsDamaged(error.what());
  }
}

int64_t Message::Int(int number) const {
  const Field* field = Last(number);
  return field != nullptr ? static_cast<int64_t>(field->varint) : 0;
}

float Message::Float(int number) const {
  float value = 0;
  const absl::string_view bytes = String(number);
  if (bytes.size() == sizeof value) std::memcpy(&value, bytes.data(), sizeof value);
  return value;
}

absl::string_view Message::String(int number) const {
  const Field* field = Last(number);
  return field != nullptr ? field->bytes : "";
}

Dims Message::Ints(int number) const {
  Dims values;
  try {
    for (const Field& field : fields_) {
      if (field.number != number) continue;
      if (field.is_varint) values.push_back(static_cast<int64_t>(field.varint));
      const char* const end = field.bytes.data() + field.bytes.size();
      for (const char* next = field.bytes.data(); next != end;) {
        values.push_back(static_cast<int64_t>(protozero::decode_varint(&next, end)));
      }
    }
  } catch (const protozero::exception& error) {
    FailAsDamaged(error.what());
  }
  return values;
}

std::vector<absl::string_view> Message::Strings(int number) const {
  std::vector<absl::string_view> strings;
  for (const Field& field : fields_) {
    if (field.number == number) strings.push_back(field.bytes);
  }
  return strings;
}

std::vector<Message> Message::Children(int number) const {
  std::vector<Message> children;
  for (const absl::string_view bytes : Strings(number)) children.emplace_back(*state_, bytes);
  return children;
}

std::string Message::Joined(int number) const {
  std::string joined;
  for (const absl::string_view bytes : Strings(number)) joined.append(bytes.begin(), bytes.end());
  return joined;
}

const Message::Field* Message::Last(int number) const {
  for (size_t i = fields_.size(); i-- > 0;) {
    if (fields_[i].number == number) return &fields_[i];
  }
  return nullptr;
}

void Message::FailAsDamaged(absl::string_view cause) const {
  state_->Fail(Invalid("the HloModuleProto is damaged or cut short (%s)", cause));
}

}  // namespace tenon::hlo::proto
