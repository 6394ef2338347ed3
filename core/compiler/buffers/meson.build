core_sources += files('actions.cc', 'live_ranges.cc', 'plan_buffers.cc', 'share_and_pack.cc', 'side_by_side.cc')
