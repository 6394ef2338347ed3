// The processes of one job.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "core/runtime/collectives/communicator.h"
#include "core/runtime/options.h"

namespace tenon {

class LocalDevice;

// Thread-safe.
class Network {
 public:
  Network(std::shared_ptr<KeyValueStore> store, std::unique_ptr<Engine> engine,
          const Options& options);

  // Tells the others the kinds of this process's devices, and returns those of every process.
  absl::StatusOr<std::vector<std::vector<std::string>>> Introduce(
      const std::vector<std::string>& kinds);

  // The communicator of one of the devices with these ids. It connects when it is first used, and
  // after a failure it refuses all further work, as its peers do.
  std::shared_ptr<Communicator> Join(const std::vector<int64_t>& device_ids, int rank,
                                     const std::shared_ptr<LocalDevice>& device);

 private:
  const std::shared_ptr<Engine> engine_;
  const Membership process_;
  std::mutex mutex_;
  std::map<std::pair<std::vector<int64_t>, int>, std::shared_ptr<Communicator>> communicators_;
};

}  // namespace tenon
