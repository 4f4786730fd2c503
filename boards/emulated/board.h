// What the common code and each CPU family give one another.
#pragma once

#include "py/obj.h"

// Written by the host before the CPU starts (device/emulator.py). Then come the disk, the heap and ROMFS.
typedef struct {
    uint32_t heap_bytes;
    uint32_t disk_bytes;
    uint32_t trap_unaligned;
    char machine[112];
    uint32_t rom_bytes;
    uint8_t disk[];
} settings_t;

extern settings_t settings;
extern char stack_end[];

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define JUMPS_BETWEEN_POLLS (4096)

// Common code.
__attribute__((noreturn)) void run_micropython(void);
__attribute__((noreturn)) void report_fault(uint32_t cause, uint32_t pc);
uint64_t clock_instructions(void);
void disk_mount(void);

// Each family.
void cpu_init(void);
// Instructions executed since the last call. It must itself take the same number every time.
uint32_t cpu_new_instructions(void);
// Waits for a millisecond of the host's time, or until a byte arrives.
void cpu_nap(void);
// Ends QEMU, which is started with -no-reboot.
void cpu_power_off(void);
void uart_init(void);
// The next byte, or -1.
int uart_read(void);
void uart_write(uint8_t byte);
