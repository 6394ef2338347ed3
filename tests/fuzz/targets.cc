// libFuzzer's entry points, for everything that reads a user's bytes. --target=NAME chooses one.
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "core/compiler/compile.h"
#include "core/compiler/hlo/envelope.h"
#include "core/compiler/stablehlo/bytecode/reader.h"
#include "core/pjrt/identity.h"
#include "core/pjrt/placement.h"
#include "core/pjrt/saved_executable.h"
#include "core/plan/encoding.h"
#include "loader/manifest.h"
#include "loader/tools/elements.h"
#include "loader/tools/npy.h"
#include "loader/tools/npz.h"
#include "plugins/cpu/host_target.h"
#include "tests/fuzz/mutate_text.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace tenon::fuzz {
namespace {

void Require(bool holds, absl::string_view what) {
  if (holds) return;
  std::cerr << "finding: " << what << "\n";
  std::abort();
}

// All the way to machine code. A program with a mesh gets four devices.
void CompileProgram(const std::string& bytes, bool has_mesh) {
  static const Target target = *DetectHostTarget("native");
  CompileOptions options;
  if (has_mesh) options.grid.partitions = 4;
  if (absl::StrContains(bytes, "replica") && bytes.size() % 2 == 0) options.grid.replicas = 2;
  const absl::Status status = Compile(bytes, target, options).status();
  Require(!absl::IsInternal(status), status.message());
}

void CompileStablehlo(const std::string& bytes) {
  CompileProgram(bytes, absl::StrContains(bytes, "sdy"));
}

void Text(const std::string& bytes) {
  if (!absl::StartsWith(bytes, hlo::bytecode::kMagic)) CompileStablehlo(bytes);
}

void Bytecode(const std::string& bytes) {
  if (absl::StartsWith(bytes, hlo::bytecode::kMagic)) CompileStablehlo(bytes);
}

// Half of the modules are compiled for four devices, which their shardings may then divide.
void Hlo(const std::string& bytes) {
  if (hlo::proto::FindModule(bytes)) CompileProgram(bytes, bytes.size() % 2 == 0);
}

void Options(const std::string& bytes) {
  constexpr int kDevices = 8;
  const absl::StatusOr<Placement> placement = ReadPlacement(bytes, kDevices);
  if (!placement.ok()) return;
  Require(placement->grid.size() >= 1 && placement->grid.size() <= kDevices, "a bad grid");
  Require(placement->device_ids.size() == placement->grid.size(), "a rank without a device");
  WriteDeviceAssignment(*placement);
}

// The checksum is supplied, or nothing would get past it. A plan that decodes is trusted from
// there.
void Executable(const std::string& bytes) {
  const uint64_t checksum = Checksum(bytes);
  const std::string whole = bytes + std::string(reinterpret_cast<const char*>(&checksum), 8);
  ReadSavedExecutable(bytes).IgnoreError();
  const absl::StatusOr<SavedExecutable> saved = ReadSavedExecutable(whole);
  if (!saved.ok()) return;
  const absl::StatusOr<Plan> plan = DecodePlan(saved->plan);
  if (plan.ok()) Require(EncodePlan(*plan) == saved->plan, "a plan changed in decoding");
}

void Manifest(const std::string& bytes) {
  static const std::filesystem::path file = std::filesystem::absolute("manifest.json");
  std::ofstream(file, std::ios::binary) << bytes;
  const loader::Manifest manifest = loader::ReadManifest(file);
  Require(!manifest.error.empty() || manifest.library.is_absolute(), "no library and no error");
  host::ToNamedValues(manifest.create_options);
}

void Npy(const std::string& bytes) {
  host::Array array;
  try {
    array = tools::ParseNpy({bytes.begin(), bytes.end()});
  } catch (const host::Error&) {
    return;
  }
  tools::FormatValues(array, 100);
  std::vector<char> saved = array.bytes;
  const std::string header = tools::NpyHeader(array);
  saved.insert(saved.begin(), header.begin(), header.end());
  const host::Array again = tools::ParseNpy(saved);
  Require(again.dims == array.dims && again.bytes == array.bytes, "an array changed in saving");
}

void Npz(const std::string& bytes) {
  try {
    for (const tools::NpzMember& member : tools::ParseNpz(bytes)) {
      Npy({member.npy.begin(), member.npy.end()});
    }
  } catch (const host::Error&) {
    return;
  }
}

constexpr std::pair<absl::string_view, void (*)(const std::string&)> kTargets[] = {
    {"bytecode", Bytecode}, {"text", Text}, {"options", Options}, {"executable", Executable},
    {"manifest", Manifest}, {"npy", Npy},   {"npz", Npz},         {"hlo", Hlo},
};

void (*chosen)(const std::string&) = nullptr;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  for (absl::string_view argument : absl::MakeSpan(*argv, *argc)) {
    if (!absl::ConsumePrefix(&argument, "--target=")) continue;
    for (const auto& [name, target] : kTargets) chosen = name == argument ? target : chosen;
  }
  Require(chosen != nullptr, "--target=NAME names no target");
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  chosen(std::string(data, data + size));
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  if (chosen != Text || random() % 3 == 0) return LLVMFuzzerMutate(data, size, max_size);
  return ReplaceWord(std::string(data, data + size), random)
      .copy(reinterpret_cast<char*>(data), max_size);
}

}  // namespace tenon::fuzz
