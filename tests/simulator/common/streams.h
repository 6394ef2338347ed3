// Streams, events and graphs. Work runs as late as it can: only when a synchronisation or a query
// needs it, so that a missing wait gives stale data every time.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "tests/simulator/common/counters.h"
#include "tests/simulator/common/handles.h"

namespace tenon::sim {

using Work = std::function<void()>;

// Work throws this if it cannot run yet. It stays in its stream.
struct Paused {};

// CUDA's and HIP's numbers.
enum class CaptureMode : int { kGlobal = 0, kThreadLocal = 1, kRelaxed = 2 };

// A stream argument, and the caller's current device. A null handle is that device's default
// stream, which orders no other. Work may only be queued on a stream of the current device.
struct StreamRef {
  int device;
  Handle handle;
};

class Streams {
 public:
  explicit Streams(Counters& counters) : counters_(counters) {}

  Handle CreateStream(int device);
  // Work that is still queued stays so.
  void DestroyStream(Handle stream);
  int DeviceOf(Handle stream) const;
  void Enqueue(StreamRef stream, Work work);
  void Synchronize(StreamRef stream);
  void SynchronizeDevice(int device);
  // Unfinished work is reported as such once; the next query runs it.
  bool Query(StreamRef stream);

  Handle CreateEvent(int device, unsigned flags);
  void DestroyEvent(Handle event);
  void Record(Handle event, StreamRef stream);
  void Wait(StreamRef stream, Handle event);
  void SynchronizeEvent(Handle event);
  bool QueryEvent(Handle event);
  // The clock is a count of kernels: each takes a microsecond, and nothing else takes any time.
  float Milliseconds(Handle from, Handle to);

  // A capture covers one stream: events cannot be recorded or awaited in it.
  void BeginCapture(StreamRef stream, CaptureMode mode);
  Handle EndCapture(StreamRef stream);
  bool IsCapturing(StreamRef stream);
  // As the vendors' functions for a capture's information. Any pointer but the first may be null.
  void DescribeCapture(StreamRef stream, int* status, const Handle** last, size_t* last_count);
  // For calls, such as allocation, that a capture forbids unless it or the thread is relaxed.
  void CheckNoCaptureForbids();
  // Sets the calling thread's mode, and returns what it was.
  static CaptureMode ExchangeCaptureMode(CaptureMode mode);
  void DestroyGraph(Handle graph);
  Handle Instantiate(Handle graph);
  // `node` is of the graph that it was made from, which must still exist.
  void ChangeNode(Handle executable, Handle node, Work work);
  void LaunchGraph(Handle executable, StreamRef stream);
  void DestroyExecutable(Handle executable);

 private:
  struct Stream;
  struct Event;
  struct Graph {
    std::vector<Work> work;
    std::vector<Handle> nodes;
    std::weak_ptr<Graph> source;  // Of an executable one.
  };

  const std::shared_ptr<Stream>& Find(StreamRef stream);
  const std::shared_ptr<Stream>& FindCurrent(StreamRef stream);
  std::shared_ptr<Stream> NewStream(int device);

  Counters& counters_;
  Handles<Stream> streams_{"stream"};
  Handles<Event> events_{"event"};
  Handles<Graph> graphs_{"graph"};
  Handles<Graph> executables_{"executable graph"};
  std::map<int, std::shared_ptr<Stream>> default_streams_;
  std::vector<std::shared_ptr<Stream>> all_streams_;  // Destroyed ones too, until they drain.
};

}  // namespace tenon::sim
