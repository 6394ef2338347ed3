// What code generation does with a kernel that it cannot compile.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/compiler/code_generator.h"
#include "core/compiler/kernel/kernel.h"
#include "plugins/cpu/host_target.h"

namespace tenon {
namespace {

using ::testing::HasSubstr;

TEST(Codegen, RefusesAnOperationOfAnotherKindOfDevice) {
  KernelLibrary library;
  const int kernel = library.Add({.instructions = {{Operation::kBarrier}}, .body = {0}});
  const Target target = *DetectHostTarget("native");
  EXPECT_THAT(target.generator->PrintIr(library, target), HasSubstr("another kind of device"));
  const absl::Status status = target.generator->CompileObject(library, {kernel}, target).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInternal);
  EXPECT_THAT(std::string(status.message()), HasSubstr("another kind of device"));
}

}  // namespace
}  // namespace tenon
