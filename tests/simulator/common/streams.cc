#include "tests/simulator/common/streams.h"

#include <algorithm>
#include <deque>
#include <optional>
#include <thread>
#include <utility>

namespace tenon::sim {
namespace {

thread_local CaptureMode thread_mode = CaptureMode::kGlobal;

constexpr unsigned kEventDisableTiming = 2;

// CUDA also calls the default stream 1, and a thread's own 2.
bool IsDefault(Handle stream) { return reinterpret_cast<uintptr_t>(stream) <= 2; }

}  // namespace

struct Streams::Stream {
  struct Capture {
    CaptureMode mode;
    std::thread::id thread;
    Graph graph;
  };

  uint64_t end() const { return done + queue.size(); }

  // Runs the first `count` items that were ever queued.
  void RunTo(uint64_t count) {
    while (done < count) {
      queue.front()();
      queue.pop_front();
      ++done;
    }
  }

  bool Query(uint64_t count) {
    if (done < count && queried < count) {
      queried = count;
      return false;
    }
    RunTo(count);
    return true;
  }

  void CheckNotCapturing() const {
    if (capture) Bug(kCaptureUnsupported, "not allowed on a stream that is being captured");
  }

  int device = 0;
  std::deque<Work> queue;
  uint64_t done = 0;
  uint64_t queried = 0;
  std::optional<Capture> capture;
};

struct Streams::Event {
  int device = 0;
  std::shared_ptr<Stream> stream;  // Null until recorded.
  uint64_t count = 0;              // The stream's items before the event.
  bool is_timed = false;
  std::shared_ptr<int64_t> time;  // Set when the stream gets there.
};

std::shared_ptr<Streams::Stream> Streams::NewStream(int device) {
  std::erase_if(all_streams_, [](const std::shared_ptr<Stream>& stream) {
    return stream.use_count() == 1 && stream->queue.empty();
  });
  all_streams_.push_back(std::make_shared<Stream>());
  all_streams_.back()->device = device;
  return all_streams_.back();
}

const std::shared_ptr<Streams::Stream>& Streams::Find(StreamRef stream) {
  if (!IsDefault(stream.handle)) return streams_.Get(stream.handle);
  std::shared_ptr<Stream>& found = default_streams_[stream.device];
  if (found == nullptr) found = NewStream(stream.device);
  return found;
}

const std::shared_ptr<Streams::Stream>& Streams::FindCurrent(StreamRef stream) {
  const std::shared_ptr<Stream>& found = Find(stream);
  if (found->device != stream.device) {
    Bug(kInvalidHandle, "the stream is device ", found->device, "'s, and device ", stream.device,
        " is current");
  }
  return found;
}

Handle Streams::CreateStream(int device) {
  ++counters_["streams"];
  return streams_.Add(NewStream(device));
}

void Streams::DestroyStream(Handle stream) {
  streams_.Remove(stream)->capture.reset();
  --counters_["streams"];
}

int Streams::DeviceOf(Handle stream) const { return streams_.Get(stream)->device; }

void Streams::Enqueue(StreamRef stream, Work work) {
  Stream& found = *FindCurrent(stream);
  if (found.capture) {
    found.capture->graph.work.push_back(std::move(work));
    found.capture->graph.nodes.push_back(NewHandle());
  } else {
    found.queue.push_back(std::move(work));
  }
}

void Streams::Synchronize(StreamRef stream) {
  Stream& found = *Find(stream);
  found.CheckNotCapturing();
  CheckNoCaptureForbids();
  ++counters_["synchronizations"];
  found.RunTo(found.end());
}

void Streams::SynchronizeDevice(int device) {
  ++counters_["synchronizations"];
  for (const std::shared_ptr<Stream>& stream : all_streams_) {
    if (stream->device != device) continue;
    stream->CheckNotCapturing();
    stream->RunTo(stream->end());
  }
}

bool Streams::Query(StreamRef stream) {
  Stream& found = *Find(stream);
  found.CheckNotCapturing();
  CheckNoCaptureForbids();
  return found.Query(found.end());
}

Handle Streams::CreateEvent(int device, unsigned flags) {
  ++counters_["events"];
  return events_.Add(std::make_shared<Event>(
      Event{.device = device, .is_timed = (flags & kEventDisableTiming) == 0}));
}

void Streams::DestroyEvent(Handle event) {
  events_.Remove(event);
  --counters_["events"];
}

void Streams::Record(Handle event, StreamRef stream) {
  Event& found = *events_.Get(event);
  const std::shared_ptr<Stream>& on = Find(stream);
  on->CheckNotCapturing();
  if (found.device != on->device) Bug(kInvalidHandle, "the event is another device's");
  if (found.is_timed) {
    found.time = std::make_shared<int64_t>();
    on->queue.emplace_back([this, time = found.time] { *time = counters_["kernel"]; });
  }
  found.stream = on;
  found.count = on->end();
}

void Streams::Wait(StreamRef stream, Handle event) {
  Stream& waiter = *Find(stream);
  waiter.CheckNotCapturing();
  const Event& found = *events_.Get(event);
  if (found.stream == nullptr || found.stream.get() == &waiter) return;
  waiter.queue.emplace_back([found] { found.stream->RunTo(found.count); });
}

void Streams::SynchronizeEvent(Handle event) {
  const Event& found = *events_.Get(event);
  CheckNoCaptureForbids();
  ++counters_["synchronizations"];
  if (found.stream != nullptr) found.stream->RunTo(found.count);
}

bool Streams::QueryEvent(Handle event) {
  const Event& found = *events_.Get(event);
  CheckNoCaptureForbids();
  return found.stream == nullptr || found.stream->Query(found.count);
}

float Streams::Milliseconds(Handle from, Handle to) {
  const auto time_of = [&](Handle event) {
    const Event& found = *events_.Get(event);
    if (found.time == nullptr) Bug(kInvalidHandle, "the event is not timed, or was never recorded");
    if (found.stream->done < found.count) Refuse(kNotReady);
    return *found.time;
  };
  return static_cast<float>(time_of(to) - time_of(from)) / 1000;
}

void Streams::BeginCapture(StreamRef stream, CaptureMode mode) {
  if (IsDefault(stream.handle)) Bug(kCaptureUnsupported, "the default stream cannot be captured");
  Stream& found = *Find(stream);
  if (found.capture) Bug(kIllegalState, "the stream is being captured already");
  found.capture = Stream::Capture{.mode = mode, .thread = std::this_thread::get_id()};
}

Handle Streams::EndCapture(StreamRef stream) {
  Stream& found = *Find(stream);
  if (!found.capture) Bug(kIllegalState, "the stream is not being captured");
  Stream::Capture capture = *std::exchange(found.capture, std::nullopt);
  if (capture.mode != CaptureMode::kRelaxed && capture.thread != std::this_thread::get_id()) {
    Bug(kIllegalState, "another thread began the capture");
  }
  return graphs_.Add(std::make_shared<Graph>(std::move(capture.graph)));
}

bool Streams::IsCapturing(StreamRef stream) { return Find(stream)->capture.has_value(); }

void Streams::DescribeCapture(StreamRef stream, int* status, const Handle** last,
                              size_t* last_count) {
  const std::optional<Stream::Capture>& capture = Find(stream)->capture;
  *status = capture ? 1 : 0;
  const bool has_nodes = capture && !capture->graph.nodes.empty();
  if (last != nullptr) *last = has_nodes ? &capture->graph.nodes.back() : nullptr;
  if (last_count != nullptr) *last_count = has_nodes ? 1 : 0;
}

CaptureMode Streams::ExchangeCaptureMode(CaptureMode mode) {
  return std::exchange(thread_mode, mode);
}

void Streams::CheckNoCaptureForbids() {
  if (thread_mode == CaptureMode::kRelaxed) return;
  for (const std::shared_ptr<Stream>& stream : all_streams_) {
    const std::optional<Stream::Capture>& capture = stream->capture;
    if (!capture || capture->mode == CaptureMode::kRelaxed) continue;
    if (capture->mode == CaptureMode::kGlobal || capture->thread == std::this_thread::get_id()) {
      Bug(kCaptureUnsupported, "not allowed during a capture that is not relaxed");
    }
  }
}

void Streams::DestroyGraph(Handle graph) { graphs_.Remove(graph); }

Handle Streams::Instantiate(Handle graph) {
  const std::shared_ptr<Graph>& source = graphs_.Get(graph);
  ++counters_["graphs"];
  return executables_.Add(std::make_shared<Graph>(Graph{source->work, source->nodes, source}));
}

void Streams::ChangeNode(Handle executable, Handle node, Work work) {
  Graph& graph = *executables_.Get(executable);
  const auto found = std::ranges::find(graph.nodes, node);
  if (found == graph.nodes.end()) Bug(kInvalidValue, node, " is not a node of this graph");
  if (graph.source.expired()) Bug(kInvalidValue, "the node went with its graph");
  graph.work[found - graph.nodes.begin()] = std::move(work);
}

// The nodes are copied, because a later update must not change this launch.
void Streams::LaunchGraph(Handle executable, StreamRef stream) {
  Stream& found = *FindCurrent(stream);
  found.CheckNotCapturing();
  const Graph& graph = *executables_.Get(executable);
  ++counters_["graph_launches"];
  found.queue.insert(found.queue.end(), graph.work.begin(), graph.work.end());
}

void Streams::DestroyExecutable(Handle executable) {
  executables_.Remove(executable);
  --counters_["graphs"];
}

}  // namespace tenon::sim
