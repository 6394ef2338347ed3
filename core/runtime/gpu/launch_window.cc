#include "core/runtime/gpu/launch_window.h"

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace tenon::gpu {
namespace {

constexpr std::chrono::seconds kPatience{2};

struct Gate {
  std::mutex mutex;
  std::condition_variable changed;
  int windows = 0;
  int blocking_calls = 0;
};

// Never destroyed: memory is still freed as the process ends.
Gate& TheGate() {
  static auto* gate = new Gate;
  return *gate;
}

void Enter(int Gate::* own, int Gate::* other) {
  Gate& gate = TheGate();
  std::unique_lock lock(gate.mutex);
  gate.changed.wait_for(lock, kPatience, [&] {
    return gate.*other == 0 || (own == &Gate::windows && gate.windows > 0);
  });
  if (++(gate.*own) == 1) gate.changed.notify_all();
}

void Leave(int Gate::* own) {
  Gate& gate = TheGate();
  const std::lock_guard lock(gate.mutex);
  if (--(gate.*own) == 0) gate.changed.notify_all();
}

}  // namespace

LaunchWindow::LaunchWindow() { Enter(&Gate::windows, &Gate::blocking_calls); }
LaunchWindow::~LaunchWindow() { Leave(&Gate::windows); }

OutsideLaunchWindows::OutsideLaunchWindows() { Enter(&Gate::blocking_calls, &Gate::windows); }
OutsideLaunchWindows::~OutsideLaunchWindows() { Leave(&Gate::blocking_calls); }

}  // namespace tenon::gpu
