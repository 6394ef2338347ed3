// Keeps the driver's blocking calls away from the launches of a collective.
//
// A collective's kernel spins until its peers' kernels run. A free or a module's load waits for
// that kernel, and meanwhile may hold up the launch of a peer in the same process.
#pragma once

namespace tenon::gpu {

// Each of these waits until the process has no object of the other class, or for two seconds: the
// other side may in turn be waiting, through another process, for this thread. A window never waits
// while another is open.

// Lives from before a process's first launch of a collective until after its last.
class LaunchWindow {
 public:
  LaunchWindow();
  ~LaunchWindow();
  LaunchWindow(const LaunchWindow&) = delete;
};

// Lives during a call that may wait for all of a GPU's work.
class OutsideLaunchWindows {
 public:
  OutsideLaunchWindows();
  ~OutsideLaunchWindows();
  OutsideLaunchWindows(const OutsideLaunchWindows&) = delete;
};

}  // namespace tenon::gpu
