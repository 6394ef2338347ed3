// Handles may be deleted, donated and destroyed in any order, and shared by threads.
#include <future>

#include "loader/tools/conform/checks.h"

namespace tenon::tools::conform {
namespace {

bool IsDeleted(const host::Client& client, const host::Buffer& buffer) {
  return TENON_PJRT_CALL(client.api(), PJRT_Buffer_IsDeleted, .buffer = buffer.get()).is_deleted;
}

void DeletesABuffer(const host::Client& client) {
  const host::Executable executable = client.Compile(DoublingProgram());
  const host::Buffer x = client.Upload(OneToFour());
  Expect(!IsDeleted(client, x), "a new buffer is deleted");
  TENON_PJRT_CALL(client.api(), PJRT_Buffer_Delete, .buffer = x.get());
  Expect(IsDeleted(client, x), "a buffer is not deleted after PJRT_Buffer_Delete");
  ExpectRefusal("a download of a deleted buffer", [&] { x.Download(); });
  ExpectRefusal("a deleted argument", [&] { executable.Run({x}); });
}

void KeepsAResult(const host::Client& client) {
  const host::Buffer result =
      Start(client, client.Compile(DoublingProgram()), client.Upload(OneToFour()));
  const host::Buffer in_its_place = client.Upload(Pattern({4}));
  ExpectArray(result, Doubled());
}

void KeepsAnArgument(const host::Client& client) {
  const host::Buffer x = client.Upload(OneToFour());
  client.Compile(DoublingProgram()).Run({x});
  ExpectArray(x, OneToFour());
}

void Donates(const host::Client& client) {
  const host::Buffer x = client.Upload(OneToFour());
  ExpectArray(client.Compile(DoublingProgram(/*donate=*/true)).Run({x})[0], Doubled());
  if (!IsDeleted(client, x)) ExpectArray(x, OneToFour());
}

void RestoresAnExecutable(const host::Client& client) {
  const PJRT_Api* api = client.api();
  const host::Executable loaded = client.Compile(DoublingProgram());
  const auto program = host::internal::Own(
      api,
      TENON_PJRT_CALL(api, PJRT_LoadedExecutable_GetExecutable, .loaded_executable = loaded.get())
          .executable,
      &PJRT_Api::PJRT_Executable_Destroy);
  const auto restored = Optional([&] {
    const auto saved = TENON_PJRT_CALL(api, PJRT_Executable_Serialize, .executable = program.get());
    const std::string bytes(saved.serialized_bytes, saved.serialized_bytes_size);
    saved.serialized_executable_deleter(saved.serialized_executable);
    return TENON_PJRT_CALL(api, PJRT_Executable_DeserializeAndLoad, .client = client.get(),
                           .serialized_executable = bytes.data(),
                           .serialized_executable_size = bytes.size());
  });
  const host::Executable executable(client, restored.loaded_executable);
  ExpectArray(executable.Run({client.Upload(OneToFour())})[0], Doubled());
}

void ServesThreads(const host::Client& client) {
  const host::Executable executable = client.Compile(DoublingProgram());
  std::future<void> threads[8];
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int i = 0; i < 50; ++i)
        ExpectArray(executable.Run({client.Upload(OneToFour())})[0], Doubled());
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

void DestroysNull(const host::Client& client) {
  TENON_PJRT_CALL(client.api(), PJRT_Buffer_Destroy);
  TENON_PJRT_CALL(client.api(), PJRT_Event_Destroy);
  TENON_PJRT_CALL(client.api(), PJRT_LoadedExecutable_Destroy);
  TENON_PJRT_CALL(client.api(), PJRT_Client_Destroy);
}

constexpr Check kChecks[] = {
    {"a deleted buffer is refused", DeletesABuffer},
    {"a result outlives its program and argument", KeepsAResult},
    {"an argument is left unchanged", KeepsAnArgument},
    {"a donated argument is deleted or unchanged", Donates},
    {"a saved executable runs", RestoresAnExecutable},
    {"threads share a client", ServesThreads},
    {"null handles may be destroyed", DestroysNull},
};

}  // namespace

const std::span<const Check> kLifetimeChecks = kChecks;

}  // namespace tenon::tools::conform
