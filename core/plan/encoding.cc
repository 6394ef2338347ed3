#include "core/plan/encoding.h"

#include <cstring>
#include <tuple>
#include <type_traits>

namespace tenon {
namespace {

template <typename T, typename... Types>
concept OneOf = (std::is_same_v<std::remove_const_t<T>, Types> || ...);

template <typename T>
concept List = requires(T list) { list.begin(); };

// Every field of a struct of plan.h. One that gains a field fails to compile until it is moved.
template <typename T>
auto FieldsOf(T& value) {
  if constexpr (OneOf<T, AwaitStep>) {
    auto& [a] = value;
    return std::tie(a);
  } else if constexpr (OneOf<T, Shape, Place, Step, LaunchStep, CaseStep, PlanFunction, PlanCost,
                             PlanTemporary, Grid, SideBySideStep>) {
    auto& [a, b] = value;
    return std::tie(a, b);
  } else if constexpr (OneOf<T, CopyStep, RepeatStep, ExternalStep, PlanParameter, PlanLabel,
                             TileAssignment>) {
    auto& [a, b, c] = value;
    return std::tie(a, b, c);
  } else if constexpr (OneOf<T, CallStep, WhileStep, PlanResult, Exchange>) {
    auto& [a, b, c, d] = value;
    return std::tie(a, b, c, d);
  } else if constexpr (OneOf<T, PlanKernel, PlanMatrix, CallAttribute>) {
    auto& [a, b, c, d, e] = value;
    return std::tie(a, b, c, d, e);
  } else if constexpr (OneOf<T, PlanProduct, ExternalCall>) {
    auto& [a, b, c, d, e, f, g] = value;
    return std::tie(a, b, c, d, e, f, g);
  } else {
    static_assert(OneOf<T, Plan>);
    auto& [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o] = value;
    return std::tie(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o);
  }
}

struct Encoder {
  template <typename T>
  void Write(const T& value) {
    if constexpr (std::is_scalar_v<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else if constexpr (List<T>) {
      Write(value.size());
      for (const auto& element : value) Write(element);
    } else {
      std::apply([this](const auto&... fields) { (this->Write(fields), ...); }, FieldsOf(value));
    }
  }

  void Write(const std::string& text) {
    Write(text.size());
    bytes += text;
  }

  template <typename T>
  void Write(const std::optional<T>& value) {
    Write(value.has_value());
    if (value) Write(*value);
  }

  template <typename... Types>
  void Write(const std::variant<Types...>& value) {
    Write(value.index());
    std::visit([this](const auto& alternative) { this->Write(alternative); }, value);
  }

  std::string bytes;
};

// Once the bytes run out, reads leave their values empty.
struct Decoder {
  template <typename T>
  void Read(T& value) {
    if constexpr (std::is_scalar_v<T>) {
      const absl::string_view bytes = Take(sizeof value);
      if (ok) std::memcpy(&value, bytes.data(), sizeof value);
    } else if constexpr (List<T>) {
      for (size_t left = Get<size_t>(); ok && left > 0; --left) Read(value.emplace_back());
    } else {
      std::apply([this](auto&... fields) { (this->Read(fields), ...); }, FieldsOf(value));
    }
  }

  void Read(bool& value) {
    const auto byte = Get<uint8_t>();
    ok = ok && byte <= 1;
    value = byte == 1;
  }

  void Read(std::string& text) { text = std::string(Take(Get<size_t>())); }

  template <typename T>
  void Read(std::optional<T>& value) {
    if (Get<bool>()) value = Get<T>();
  }

  template <typename... Types>
  void Read(std::variant<Types...>& value) {
    const auto wanted = Get<size_t>();
    ok = ok && wanted < sizeof...(Types);
    size_t index = 0;
    ((index++ == wanted ? Read(value.template emplace<Types>()) : void()), ...);
  }

  template <typename T>
  T Get() {
    T value{};
    Read(value);
    return value;
  }

  absl::string_view Take(size_t count) {
    ok = ok && count <= rest.size();
    const absl::string_view taken = rest.substr(0, ok ? count : 0);
    rest.remove_prefix(taken.size());
    return taken;
  }

  absl::string_view rest;
  bool ok = true;
};

}  // namespace

std::string EncodePlan(const Plan& plan) {
  Encoder encoder;
  encoder.Write(plan);
  return std::move(encoder.bytes);
}

absl::StatusOr<Plan> DecodePlan(absl::string_view bytes) {
  Decoder decoder{bytes};
  Plan plan = decoder.Get<Plan>();
  if (!decoder.ok || !decoder.rest.empty()) return absl::DataLossError("the saved plan is damaged");
  return plan;
}

}  // namespace tenon
