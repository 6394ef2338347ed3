// A whole PJRT plugin. The core reads and compiles programs, and keeps buffers, events and queues.
// This file says what to compile for, and how to move bytes and launch kernels.
#include "core/pjrt/plugin.h"

#include <algorithm>
#include <cstring>

#include "acme_board.h"
#include "core/base/status.h"
#include "core/runtime/float_modes.h"
#include "plugins/cpu/host_target.h"
#include "plugins/cpu/jit.h"
#include "plugins/cpu/lifted_product.h"

namespace acme {
namespace {

// A plan's kernels and constants, on the board.
class Code final : public tenon::Code {
 public:
  Code(Board& board, const tenon::Plan& plan, tenon::LinkedKernels kernels)
      : board_(board), plan_(plan), kernels_(std::move(kernels)) {}

  ~Code() override {
    for (void* constant : constants_) board_.Free(constant);
  }

  absl::Status UploadConstants() {
    constants_.reserve(plan_.constants.size());
    for (const std::string& bytes : plan_.constants) {
      void* address = board_.Allocate(std::ssize(bytes));
      if (address == nullptr)
        return absl::ResourceExhaustedError("the board has no room for constants");
      constants_.push_back(std::memcpy(address, bytes.data(), bytes.size()));
    }
    return absl::OkStatus();
  }

  absl::Span<void* const> constants() const override { return constants_; }

  int64_t scratch_bytes() const override {
    int64_t most = 0;
    for (const tenon::PlanKernel& kernel : plan_.kernels)
      most = std::max(most, kernel.scratch_bytes);
    return most;
  }

  // The board has one core, so it takes all of a kernel's tasks, and those of the kernels it calls.
  void Launch(int kernel, void* const* arguments, void* scratch) const {
    tenon::HostContext context = {
        .scratch = scratch,
        .launch = [](tenon::HostContext* caller, tenon::HostKernel entry,
                     void* const* its_arguments, int64_t tasks,
                     int64_t) { entry(its_arguments, 0, tasks, caller); },
        .copy = [](tenon::HostContext*, void* to, const void* from,
                   int64_t bytes) { std::memcpy(to, from, bytes); },
        .multiply_block =
            [](tenon::HostContext*, tenon::TileKernel tile, const tenon::BlockProduct* block) {
              tenon::MultiplyAvoidingStalls(tile, *block);
            },
    };
    kernels_.entries[kernel](arguments, 0, plan_.kernels[kernel].tasks, &context);
  }

 private:
  Board& board_;
  const tenon::Plan& plan_;
  tenon::LinkedKernels kernels_;
  std::vector<void*> constants_;
};

class Stream final : public tenon::Stream {
 public:
  explicit Stream(Board& board) : board_(board) {}

  absl::Status Launch(const tenon::Code& code, int kernel, absl::Span<void* const> arguments,
                      void* scratch) override {
    return Submit(
        [&] { static_cast<const Code&>(code).Launch(kernel, arguments.data(), scratch); });
  }

  absl::Status Copy(void* to, const void* from, int64_t bytes) override {
    return Submit([&] { std::memcpy(to, from, bytes); });
  }

  absl::Status Upload(void* to, const tenon::HostArray& from) override {
    return Submit([&] { tenon::Pack(to, from); });
  }

  absl::Status Download(const tenon::HostArray& to, const void* from) override {
    return Submit([&] { tenon::Unpack(to, from); });
  }

 private:
  // A real driver's error would become the status here.
  absl::Status Submit(const std::function<void()>& command) {
    board_.Execute(command);
    return absl::OkStatus();
  }

  Board& board_;
};

class Device final : public tenon::Device {
 public:
  const tenon::DeviceInfo& info() const override { return info_; }
  absl::StatusOr<void*> Allocate(int64_t bytes) override { return board_.Allocate(bytes); }
  void Free(void* address, int64_t) override { board_.Free(address); }

  absl::StatusOr<std::unique_ptr<tenon::Code>> Load(const tenon::Plan& plan) override {
    TENON_ASSIGN_OR_RETURN(tenon::LinkedKernels kernels, tenon::LinkKernels(plan));
    auto code = std::make_unique<Code>(board_, plan, std::move(kernels));
    TENON_RETURN_IF_ERROR(code->UploadConstants());
    return code;
  }

  absl::Status Run(absl::FunctionRef<absl::Status(tenon::Stream&)> submit) override {
    const tenon::DefaultFloatModes modes;
    Stream stream(board_);
    return submit(stream);
  }

 private:
  const tenon::DeviceInfo info_ = {.kind = "Acme Model 1", .memory_bytes = kMemoryBytes};
  Board board_;
};

// The board's core has the host's basic instruction set. For another one, fill in a Target with its
// LLVM triple, and have Load hand `plan.objects` to the driver.
absl::StatusOr<tenon::Hardware> Open(const tenon::Options&) {
  tenon::Hardware hardware;
  TENON_ASSIGN_OR_RETURN(hardware.target, tenon::DetectHostTarget("baseline"));
  hardware.devices.push_back(std::make_unique<Device>());
  return hardware;
}

}  // namespace
}  // namespace acme

extern "C" [[gnu::visibility("default")]] const PJRT_Api* GetPjrtApi() {
  return tenon::GetApi({.platform_name = "tenon_acme", .open = acme::Open});
}
