if 'cpu' in plugins
  compiler_test = executable(
    'compiler_test',
    files('index_test.cc', 'codegen_test.cc', 'matrix_units_test.cc', 'plan_test.cc', 'verify_test.cc'),
    dependencies: [host_code, gtest, gmock],
    link_args: fast_link_args,
  )
  test('compiler', compiler_test, timeout: 300)
endif

if 'AArch64' in llvm_back_ends
  mach_o_test = executable(
    'mach_o_test',
    'mach_o_test.cc',
    dependencies: [core, gtest, gmock],
    link_args: fast_link_args + run_command(llvm_link, 'aarch64codegen', check: true).stdout().split(),
  )
  test('mach-o', mach_o_test, timeout: 300)
endif
