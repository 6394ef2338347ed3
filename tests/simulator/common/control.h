// What a simulated library exports for tests, which find these with `dlsym`.
#pragma once

#include <cstdint>

extern "C" {

// A counter of ../README.md, or the number of calls of the function of that name.
int64_t tenon_sim_counter(const char* name);

// Adds faults, written as in TENON_SIM_FAULT. Their calls count from now. Returns 0 if they parse.
int tenon_sim_fault(const char* faults);

// While paused, that kind of work does not run, and a call that has to wait for it blocks.
void tenon_sim_pause(bool kernels, bool uploads);

// Forgets everything, a sticky error too, and reads the variables again. No handle stays valid.
void tenon_sim_reset();
}
