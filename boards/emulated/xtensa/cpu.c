// QEMU's KC705 board with the de233_fpu core: the ESP32's instruction set, with MAC16, LOOP and an FPU.
#include "py/gc.h"

#include "board.h"

#define FPGA_RESET REGISTER(0xFD020010)

#define CLOCK_HZ (40000000)
#define UART_AND_TIMER_INTERRUPTS (1 << 0 | 1 << 6)

// What exceptions.s adds to the one instruction that a multiply should count as.
#define MULTIPLY_OVERHEAD (109)

extern volatile uint32_t emulated_multiplies;
void **spill_frames(void);

static uint32_t read_ccount(void) {
    uint32_t ticks;
    __asm volatile ("rsr %0, ccount" : "=r" (ticks));
    return ticks;
}

// QEMU caches MAC16's registers under two names, so within a block a multiply can miss the load before it.
// The debug counter makes every instruction a block of its own. It counts below its own level, 15, and
// cannot interrupt at this one.
#define QUIET_LEVEL "14"

void cpu_init(void) {
    __asm volatile ("rsil %0, " QUIET_LEVEL "\n movi %0, 15\n wsr %0, icountlevel" : "=&r" ((uint32_t) {0}));
}

// With -icount shift=6 an instruction lasts 64 ns, which is 64/25 ticks, so rounding is exact.
uint32_t cpu_new_instructions(void) {
    static uint32_t last;
    uint32_t ticks = read_ccount() - last;
    last += ticks;
    uint32_t overhead = emulated_multiplies * MULTIPLY_OVERHEAD;
    emulated_multiplies = 0;
    return ticks / 64 * 25 + (ticks % 64 * 25 + 32) / 64 - overhead;
}

void cpu_nap(void) {
    __asm volatile ("wsr %0, icount" : : "r" (0)); // Or the debug counter may run out while it can interrupt.
    __asm volatile (
        "wsr %0, ccompare0\n wsr %1, intenable\n waiti 0\n rsil %0, " QUIET_LEVEL
        : "+r" ((uint32_t) {read_ccount() + CLOCK_HZ / 1000})
        : "r" (UART_AND_TIMER_INTERRUPTS));
}

void cpu_power_off(void) {
    FPGA_RESET = 0xDEAD;
}

void gc_helper_collect_regs_and_stack(void) {
    void **lowest = spill_frames();
    gc_collect_root(lowest, (void **)stack_end - lowest);
}
