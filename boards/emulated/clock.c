// ticks_cpu() counts instructions. The other clocks add time spent waiting, and pretend to 100 MIPS.
#include "py/mphal.h"
#include "py/runtime.h"

#include "board.h"

#define INSTRUCTIONS_PER_US (100)

static uint64_t instructions;
static uint64_t waited_us;

uint64_t clock_instructions(void) {
    return instructions += cpu_new_instructions();
}

static uint64_t now_us(void) {
    return clock_instructions() / INSTRUCTIONS_PER_US + waited_us;
}

void clock_idle(void) {
    clock_instructions();
    cpu_nap();
    cpu_new_instructions(); // QEMU's counters run on during a nap.
    waited_us += 1000;
}

mp_uint_t mp_hal_ticks_cpu(void) {
    // The same code between two readings then meets the same polls, so its count repeats exactly.
    jumps_until_poll = JUMPS_BETWEEN_POLLS;
    return clock_instructions();
}

mp_uint_t mp_hal_ticks_us(void) {
    return now_us();
}

mp_uint_t mp_hal_ticks_ms(void) {
    return now_us() / 1000;
}

uint64_t mp_hal_time_ns(void) {
    return now_us() * 1000;
}

void mp_hal_delay_us(mp_uint_t us) {
    waited_us += us;
}

void mp_hal_delay_ms(mp_uint_t ms) {
    while (ms--) {
        mp_event_wait_ms(1);
    }
}
