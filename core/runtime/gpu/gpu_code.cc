#include "core/runtime/gpu/gpu_code.h"

#include <algorithm>
#include <iterator>

#include "absl/container/inlined_vector.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "core/runtime/constants.h"
#include "core/runtime/gpu/launch_window.h"
#include "core/runtime/profile.h"
#include "core/runtime/run_each.h"

namespace tenon::gpu {
namespace {

using Parameters = absl::InlinedVector<void*, 32>;

// The driver takes the address of each argument, and only reads it.
Parameters ParametersOf(absl::Span<void* const> arguments) {
  Parameters parameters;
  for (void* const& argument : arguments) {
    parameters.push_back(static_cast<void*>(const_cast<void**>(&argument)));
  }
  return parameters;
}

}  // namespace

absl::StatusOr<std::unique_ptr<GpuCode>> GpuCode::Load(const Plan& plan, Device& device,
                                                       Context& context, MatrixLibrary* library,
                                                       int threads) {
  std::unique_ptr<GpuCode> code(new GpuCode(plan, context));
  TENON_RETURN_IF_ERROR(code->LoadModules(threads));
  TENON_RETURN_IF_ERROR(code->FindFunctions());
  TENON_RETURN_IF_ERROR(code->UploadConstants(device));
  if (library != nullptr) code->OfferProducts(*library);
  return code;
}

absl::Status GpuCode::Launch(int kernel, absl::Span<void* const> arguments, void* scratch,
                             StreamHandle stream) const {
  const PlanKernel& planned = plan_.kernels[kernel];
  const auto& [function, runner] = kernels_[kernel];
  if (planned.product && runner != Runner::kOwn) {
    absl::Status status = library_->Multiply(*planned.product, arguments.data(), scratch, stream);
    Runner undecided = Runner::kUndecided;
    runner.compare_exchange_strong(undecided, status.ok() ? Runner::kLibrary : Runner::kOwn);
    if (runner == Runner::kLibrary) return status;
  }
  if (planned.product && IsProfiling()) {
    const absl::string_view reason =
        library_ == nullptr ? library_failure_.message() : "the library refused it the first time.";
    NoteInProfile(Format("A product of %s ran in Tenon's own kernel: %s", plan_.name, reason));
  }
  if (planned.tasks == 0) return absl::OkStatus();

  Parameters parameters = ParametersOf(arguments);
  return context_.Check(
      context_.calls().launch(function, planned.tasks, 1, 1, planned.threads, 1, 1,
                              /*shared_bytes=*/0, stream, parameters.data(), /*extra=*/nullptr),
      "launch a kernel");
}

bool GpuCode::IsOwnLaunch(int kernel) const {
  return kernels_[kernel].runner == Runner::kOwn && plan_.kernels[kernel].tasks > 0;
}

Result GpuCode::ChangeNode(GraphExecHandle graph, NodeHandle node, int kernel,
                           absl::Span<void* const> arguments) const {
  const PlanKernel& planned = plan_.kernels[kernel];
  Parameters parameters = ParametersOf(arguments);
  return context_.ChangeNode(graph, node,
                             {kernels_[kernel].function, static_cast<unsigned>(planned.tasks),
                              static_cast<unsigned>(planned.threads), parameters.data()});
}

// The driver's compiler is most of a cold compile's time.
absl::Status GpuCode::LoadModules(int threads) {
  const auto load = [&](size_t index) { return context_.Use([&] { return LoadModule(index); }); };
  return RunEach(std::min<int64_t>(threads, std::ssize(modules_)), modules_.size(), load);
}

absl::Status GpuCode::LoadModule(size_t index) {
  const std::string& object = plan_.objects[index];
  if (const std::optional<std::string> assembled = context_.Assemble(object)) {
    modules_[index] = LoadImage(*assembled).value_or(nullptr);
    if (modules_[index] != nullptr) return absl::OkStatus();
  }
  TENON_ASSIGN_OR_RETURN(modules_[index], LoadImage(object));
  return absl::OkStatus();
}

absl::StatusOr<Owned<ModuleHandle>> GpuCode::LoadImage(const std::string& image) {
  const OutsideLaunchWindows outside;
  char log[2048] = {};
  int options[] = {kJitErrorLog, kJitErrorLogBytes};
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver takes numbers as pointers.
  void* values[] = {log, reinterpret_cast<void*>(sizeof log - 1)};
  ModuleHandle module = nullptr;
  const absl::Status status = context_.Check(
      context_.calls().load_module(&module, image.c_str(), std::size(options), options, values),
      "load the program's kernels");
  if (!status.ok()) {
    const absl::string_view details = absl::StripAsciiWhitespace(log);
    return absl::Status(status.code(),
                        absl::StrCat(status.message(), details.empty() ? "" : ": ", details));
  }
  return context_.Own(module, context_.calls().unload_module);
}

absl::Status GpuCode::FindFunctions() {
  size_t module = 0;  // A kernel is most often where the one before it was.
  for (size_t i = 0; i < kernels_.size(); ++i) {
    if (plan_.kernels[i].tasks == 0) continue;  // Such as a routine, which has been inlined.
    const std::string& symbol = plan_.kernels[i].symbol;
    Result result = kNotFound;
    for (size_t tried = 0; tried < modules_.size() && result == kNotFound; ++tried) {
      if (tried > 0) module = (module + 1) % modules_.size();
      result = context_.calls().get_function(&kernels_[i].function, modules_[module].get(),
                                             symbol.c_str());
    }
    TENON_RETURN_IF_ERROR(context_.Check(result, "find the kernel " + symbol));
  }
  return absl::OkStatus();
}

absl::Status GpuCode::UploadConstants(Device& device) {
  const int64_t bytes = ConstantBytes(plan_);
  constants_.resize(plan_.constants.size());
  if (bytes == 0) return absl::OkStatus();

  TENON_ASSIGN_OR_RETURN(void* memory, device.Allocate(bytes));
  if (memory == nullptr) {
    return absl::ResourceExhaustedError(
        Format("out of memory: the GPU has no room for the program's %d bytes of "
               "constants. Delete arrays, or stop other processes that use it.",
               bytes));
  }
  constant_memory_ = context_.Own(memory, context_.calls().free);
  TENON_ASSIGN_OR_RETURN(constants_, PlaceConstants(plan_, device, memory));
  return absl::OkStatus();
}

void GpuCode::OfferProducts(MatrixLibrary& library) {
  for (size_t i = 0; i < kernels_.size(); ++i) {
    if (!plan_.kernels[i].product) continue;
    library_failure_ = library.Start();
    if (!library_failure_.ok()) return;
    library_ = &library;
    kernels_[i].runner = Runner::kUndecided;
  }
}

}  // namespace tenon::gpu
