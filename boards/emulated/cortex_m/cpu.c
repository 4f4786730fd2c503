// Arm's MPS2 boards: AN385 (Cortex-M3), AN386 (M4F) and AN500 (M7).
#include "board.h"

#define SYSTICK_CONTROL REGISTER(0xE000E010)
#define SYSTICK_RELOAD REGISTER(0xE000E014)
#define SYSTICK_VALUE REGISTER(0xE000E018)
#define NVIC_ENABLE REGISTER(0xE000E100)
#define NVIC_CLEAR_PENDING REGISTER(0xE000E280)
#define ICSR REGISTER(0xE000ED04)
#define AIRCR REGISTER(0xE000ED0C)
#define CCR REGISTER(0xE000ED14)
#define CFSR REGISTER(0xE000ED28)
#define CPACR REGISTER(0xE000ED88)
#define FPGA_COUNTER REGISTER(0x40028018)
#define UART_DATA REGISTER(0x40004000)
#define UART_STATE REGISTER(0x40004004)
#define UART_CONTROL REGISTER(0x40004008)
#define UART_CLEAR_INTERRUPT REGISTER(0x4000400C)
#define UART_DIVIDER REGISTER(0x40004010)

#define CLOCK_HZ (25000000)
#define UART_SENDING (1)
#define UART_RECEIVED (2)
#define UART_IRQ_BIT (1)

// Interrupts stay masked. They only end a WFI.
void reset(void) {
    __asm volatile ("cpsid i");
    #ifdef __ARM_FP
    CPACR |= 0xF << 20;
    __asm volatile ("isb");
    #endif
    run_micropython();
}

__attribute__((used)) static void report_frame(const uint32_t *frame) {
    report_fault(CFSR, frame[6]);
}

__attribute__((naked)) static void hard_fault(void) {
    __asm volatile ("mov r0, sp\n b report_frame");
}

__attribute__((section(".vectors"), used))
static const void *const vectors[] = {stack_end, reset, hard_fault, hard_fault};

void cpu_init(void) {
    if (settings.trap_unaligned) {
        CCR |= 1 << 3;
    }
    NVIC_ENABLE = UART_IRQ_BIT;
    SYSTICK_RELOAD = CLOCK_HZ / 1000;
}

// With -icount shift=7 an instruction lasts 128 ns, which is 16/5 ticks, so rounding is exact.
uint32_t cpu_new_instructions(void) {
    static uint32_t last;
    uint32_t ticks = FPGA_COUNTER - last;
    last += ticks;
    return ((uint64_t)ticks * 5 + 8) >> 4;
}

void cpu_nap(void) {
    UART_CLEAR_INTERRUPT = UART_RECEIVED;
    NVIC_CLEAR_PENDING = UART_IRQ_BIT;
    if (!(UART_STATE & UART_RECEIVED)) {
        SYSTICK_VALUE = 0;
        SYSTICK_CONTROL = 7; // Count the CPU's clock, and interrupt.
        __asm volatile ("wfi");
        SYSTICK_CONTROL = 4;
        ICSR = 1 << 25; // SysTick is no longer pending.
    }
}

void cpu_power_off(void) {
    AIRCR = 0x05FA0004;
}

void uart_init(void) {
    UART_DIVIDER = 16;
    UART_CONTROL = 0xB; // Send, receive, and interrupt on receiving.
    // QEMU holds back what came during the boot until this register is read.
    if (!(UART_STATE & UART_RECEIVED)) {
        (void)UART_DATA;
    }
}

int uart_read(void) {
    return UART_STATE & UART_RECEIVED ? (int)UART_DATA : -1;
}

void uart_write(uint8_t byte) {
    while (UART_STATE & UART_SENDING) {
    }
    UART_DATA = byte;
}
