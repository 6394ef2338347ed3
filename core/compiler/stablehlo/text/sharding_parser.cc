#include "core/compiler/stablehlo/text/sharding_parser.h"

#include <optional>
#include <utility>
#include <vector>

#include "core/compiler/stablehlo/structs.h"

namespace tenon::hlo::text {
namespace {

Attribute ReadList(Scanner& in, absl::string_view brackets, Attribute (*read)(Scanner&)) {
  std::vector<Attribute> values;
  in.Expect(brackets.substr(0, 1));
  in.ListUntil(brackets.substr(1), [&] { values.push_back(read(in)); });
  return Attribute::List(std::move(values));
}

Attribute ReadAxisName(Scanner& in) { return Attribute::String(in.String()); }

Attribute ReadMeshAxis(Scanner& in) {
  Attribute name = ReadAxisName(in);
  in.Expect("=");
  return MakeMeshAxis(std::move(name), in.Integer());
}

Attribute ReadAxisReference(Scanner& in) {
  Attribute name = ReadAxisName(in);
  return MakeAxisReference(std::move(name), in.Accept(":") ? ReadSubAxis(in) : Attribute());
}

// {"a", "b", ?}p1
Attribute ReadDimension(Scanner& in) {
  std::vector<Attribute> axes;
  bool closed = true;
  in.Expect("{");
  in.ListUntil("}", [&] {
    if (in.Accept("?")) {
      closed = false;
    } else {
      axes.push_back(ReadAxisReference(in));
    }
  });
  return MakeDimensionSharding(Attribute::List(std::move(axes)), closed,
                               in.Accept("p") ? std::optional(in.Integer()) : std::nullopt);
}

int64_t ReadReduction(Scanner& in) {
  if (in.AcceptWord("max")) return 1;
  if (in.AcceptWord("min")) return 2;
  in.AcceptWord("sum");
  return 0;
}

}  // namespace

Attribute ReadMesh(Scanner& in) {
  in.Expect("<");
  Attribute axes = ReadList(in, "[]", ReadMeshAxis);
  Dims ids;
  if (in.Accept(",")) {
    in.ExpectWord("device_ids");
    in.Expect("=");
    in.Expect("[");
    in.ListUntil("]", [&] { ids.push_back(in.Integer()); });
  }
  in.Expect(">");
  return MakeMesh(std::move(axes), DeviceIds(ids));
}

Attribute ReadSharding(Scanner& in) {
  in.Expect("<");
  Attribute mesh = in.AcceptWord("mesh") ? ReadMesh(in) : Attribute::String(in.Symbol());
  in.Expect(",");
  Attribute dimensions = ReadList(in, "[]", ReadDimension);
  Attribute replicated = Attribute::List({});
  Attribute unreduced = replicated;
  int64_t reduction = 0;
  while (in.Accept(",")) {
    if (in.AcceptWord("unreduced")) {
      in.Expect("=");
      reduction = ReadReduction(in);
      unreduced = ReadList(in, "{}", ReadAxisReference);
    } else {
      in.ExpectWord("replicated");
      in.Expect("=");
      replicated = ReadList(in, "{}", ReadAxisReference);
    }
  }
  in.Expect(">");
  return MakeSharding(std::move(mesh), std::move(dimensions), std::move(replicated),
                      std::move(unreduced), reduction);
}

Attribute ReadShardings(Scanner& in) { return ReadList(in, "[]", ReadSharding); }

Attribute ReadManualAxes(Scanner& in) { return ReadList(in, "{}", ReadAxisName); }

Attribute ReadSubAxis(Scanner& in) {
  in.Expect("(");
  const int64_t pre_size = in.Integer();
  in.Expect(")");
  return MakeSubAxis(pre_size, in.Integer());
}

}  // namespace tenon::hlo::text
