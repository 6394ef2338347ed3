// Events become ready, and call back once.
#include <atomic>
#include <thread>

#include "loader/tools/conform/checks.h"

namespace tenon::tools::conform {
namespace {

// Of this check's process. A late call finds them still there.
std::atomic<int> calls = 0;
std::atomic<int> errors = 0;

void Listen(const PJRT_Api* api, PJRT_Event* event) {
  const auto count = [](PJRT_Error* error, void*) {
    errors += error != nullptr;
    ++calls;
  };
  TENON_PJRT_CALL(api, PJRT_Event_OnReady, .event = event, .callback = count);
}

void ExpectCalls(int count) {
  using namespace std::chrono_literals;
  for (int waited = 0; calls < count && waited < 2000; ++waited) std::this_thread::sleep_for(1ms);
  std::this_thread::sleep_for(10ms);
  Expect(calls == count,
         std::to_string(count) + " callbacks were called " + std::to_string(calls) + " times");
  Expect(errors == 0, "a callback got an error from work that succeeded");
}

PJRT_Event* StartDoubling(const host::Client& client) {
  PJRT_Event* done = nullptr;
  Start(client, client.Compile(DoublingProgram()), client.Upload(OneToFour()), &done);
  Expect(done != nullptr, "an execution gave no event");
  return done;
}

void IsReadyAfterAwait(const host::Client& client) {
  PJRT_Event* done = StartDoubling(client);
  TENON_PJRT_CALL(client.api(), PJRT_Event_Await, .event = done);
  Expect(TENON_PJRT_CALL(client.api(), PJRT_Event_IsReady, .event = done).is_ready,
         "an event is not ready after PJRT_Event_Await");
  TENON_PJRT_CALL(client.api(), PJRT_Event_Error, .event = done);
  host::Await(client.api(), done);
}

void CallsBackOnce(const host::Client& client) {
  PJRT_Event* done = StartDoubling(client);
  Listen(client.api(), done);
  TENON_PJRT_CALL(client.api(), PJRT_Event_Await, .event = done);
  Listen(client.api(), done);
  ExpectCalls(2);
}

void CallsBackAfterDestruction(const host::Client& client) {
  const host::Buffer result =
      Start(client, client.Compile(DoublingProgram()), client.Upload(OneToFour()));
  PJRT_Event* ready =
      TENON_PJRT_CALL(client.api(), PJRT_Buffer_ReadyEvent, .buffer = result.get()).event;
  Listen(client.api(), ready);
  TENON_PJRT_CALL(client.api(), PJRT_Event_Destroy, .event = ready);
  ExpectCalls(1);
}

constexpr Check kChecks[] = {
    {"an awaited event is ready", IsReadyAfterAwait},
    {"each callback is called once", CallsBackOnce},
    {"a callback outlives its event's handle", CallsBackAfterDestruction},
};

}  // namespace

const std::span<const Check> kEventChecks = kChecks;

}  // namespace tenon::tools::conform
