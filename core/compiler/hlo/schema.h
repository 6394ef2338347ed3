// Field numbers of XLA's hlo.proto and xla_data.proto, by message. Those that only become an op's
// attribute are in the table in opcodes.cc.
#pragma once

#include <cstdint>

namespace tenon::hlo::proto {

namespace module_proto {
enum : uint8_t {
  kName = 1,
  kEntryName = 2,
  kComputations = 3,
  kProgramShape = 4,
  kEntryId = 6,
  kAliases = 8,
  kStackFrames = 17,
  kDonors = 18,
  kPayloads = 22,
};
}

// HloModuleProtoWithConfig. HloProto and HloSnapshot hold what they wrap in the same field.
namespace wrapper_proto {
enum : uint8_t { kWrapped = 1, kConfig = 2 };
}

namespace config_proto {
enum : uint8_t { kProgramShape = 1, kReplicas = 4, kPartitions = 5 };
}

namespace alias_proto {
enum : uint8_t { kEntries = 1 };
enum : uint8_t { kOutputPath = 1, kOperand = 2, kOperandPath = 3 };  // Of an entry.
}  // namespace alias_proto

namespace donor_proto {
enum : uint8_t { kEntries = 1 };
enum : uint8_t { kParameter = 1, kPath = 2 };  // Of an entry.
}  // namespace donor_proto

// Their ids count from 1.
namespace stack_proto {
enum : uint8_t { kFileNames = 1, kPlaces = 3, kFrames = 4 };
enum : uint8_t { kFileId = 1, kLine = 3, kColumn = 4 };  // Of a place.
enum : uint8_t { kPlaceId = 1 };                         // Of a frame.
}  // namespace stack_proto

namespace computation_proto {
enum : uint8_t { kName = 1, kInstructions = 2, kId = 5, kRootId = 6 };
}

namespace instruction_proto {
enum : uint8_t {
  kName = 1,
  kOpcode = 2,
  kShape = 3,
  kMetadata = 7,
  kLiteral = 8,
  kParameterNumber = 9,
  kTupleIndex = 13,
  kDimensions = 14,
  kWindow = 15,
  kConvolutionAxes = 16,
  kSlices = 17,
  kPadding = 21,
  kChannel = 26,
  kDotAxes = 30,
  kGatherAxes = 33,
  kId = 35,
  kOperandIds = 36,
  kCalleeIds = 38,
  kSharding = 40,
  kBackendConfig = 43,
  kScatterAxes = 48,
  kReplicaGroups = 49,
  kPrecision = 51,
  kSourceTargetPairs = 52,
  kConstrainsLayout = 56,
  kOperandShapes = 57,
  kSolveOptions = 59,
  kComparisonType = 72,
  kOutputAliases = 74,
  kLargest = 85,
  kDeviceList = 87,
  kRaggedAxes = 90,
  kIotaGroups = 92,
  kMeshGroups = 93,
  kCarries = 95,
  kConfigPayload = 99,
  kComparisonOrder = 102,
};
}

namespace metadata_proto {
enum : uint8_t { kFile = 3, kLine = 4, kFrameId = 15, kColumn = 18 };
}

namespace payload_proto {
enum : uint8_t { kValue = 1, kId = 2 };
}

namespace precision_proto {
enum : uint8_t { kOperands = 1, kAlgorithm = 2 };
}

namespace shape_proto {
enum : uint8_t { kType = 2, kDims = 3, kElements = 4, kLayout = 5, kIsDynamic = 6 };
enum : uint8_t { kMinorToMajor = 1 };         // Of a layout.
enum : uint8_t { kTuple = 13, kToken = 17 };  // Types.
}  // namespace shape_proto

namespace literal_proto {
enum : uint8_t { kShape = 1, kElements = 10 };
}

namespace sharding_proto {
enum : uint8_t {
  kType = 1,
  kTiles = 3,
  kDevices = 4,
  kElements = 5,
  kLastAxisCopies = 6,
  kLastAxes = 8,
  kIotaDims = 9,
  kIotaOrder = 10,
  kNamed = 14,
};
enum : uint8_t { kReplicated = 0, kOneDevice = 1, kTuple = 2, kTiled = 3, kUnknown = 5 };  // Types.
}  // namespace sharding_proto

namespace groups_proto {
enum : uint8_t { kGroups = 1 };                               // Of a device list.
enum : uint8_t { kIds = 1 };                                  // Of a group.
enum : uint8_t { kSize = 2, kIotaDims = 3, kIotaOrder = 4 };  // Of iota groups.
enum : uint8_t { kSource = 1, kTarget = 2 };                  // Of a pair.
}  // namespace groups_proto

}  // namespace tenon::hlo::proto
