# Every device test runs on the simulators, so they are fast whatever the build's level.
simulator_options = ['optimization=2']

subdir('common')
subdir('cuda')

# The machines on which the device tests run.
foreach profile : host_machine.cpu_family() == 'aarch64' ? ['jetson'] : ['h100', 'four']
  simulated_gpus += {'plugin': 'cuda', 'profile': profile, 'libraries': [simulated_cuda]}
endforeach

if 'rocm' in plugins
  subdir('hip')
  # With waves of 64 and of 32.
  foreach profile : ['mi210', 'rx7900', 'four']
    simulated_gpus += {'plugin': 'rocm', 'profile': profile, 'libraries': [simulated_hip, simulated_hip_7]}
  endforeach
endif

subdir('nccl')
