// QEMU's RISC-V "virt" machine.
#include "board.h"

#define FINISHER REGISTER(0x00100000)
#define TIMER_COMPARE (*(volatile uint64_t *)0x02004000)
#define TIMER (*(volatile uint64_t *)0x0200BFF8)
#define PLIC_PRIORITY(irq) REGISTER(0x0C000000 + 4 * (irq))
#define PLIC_ENABLE REGISTER(0x0C002000)
#define PLIC_CLAIM REGISTER(0x0C200004)

#define TIMER_HZ (10000000)
#define UART_IRQ (10)
#define TIMER_AND_EXTERNAL_INTERRUPTS (0x880)

__attribute__((naked, section(".vectors"))) void reset(void) {
    __asm volatile ("la sp, stack_end\n j run_micropython");
}

__attribute__((naked, aligned(4))) static void trap(void) {
    __asm volatile ("la sp, stack_end\n csrr a0, mcause\n csrr a1, mepc\n j report_fault");
}

// Interrupts stay masked in mstatus. They only end a WFI.
void cpu_init(void) {
    __asm volatile ("csrw mtvec, %0" : : "r" (trap));
    __asm volatile ("csrw mie, %0" : : "r" (TIMER_AND_EXTERNAL_INTERRUPTS));
    PLIC_PRIORITY(UART_IRQ) = 1;
    PLIC_ENABLE = 1 << UART_IRQ;
}

// With -icount shift=0, minstret is exact.
uint32_t cpu_new_instructions(void) {
    static uint32_t last;
    uint32_t now;
    __asm volatile ("csrr %0, minstret" : "=r" (now));
    uint32_t executed = now - last;
    last = now;
    return executed;
}

void cpu_nap(void) {
    TIMER_COMPARE = TIMER + TIMER_HZ / 1000;
    __asm volatile ("wfi");
    uint32_t irq = PLIC_CLAIM;
    if (irq) {
        PLIC_CLAIM = irq;
    }
}

void cpu_power_off(void) {
    FINISHER = 0x5555;
}
