core_sources += files(
  'compute_stream.cc',
  'context.cc',
  'driver.cc',
  'gpu_code.cc',
  'gpu_device.cc',
  'gpu_stream.cc',
  'graph_cache.cc',
  'nccl.cc',
  'peers.cc',
  'rendezvous.cc',
  'staged_stream.cc',
)
