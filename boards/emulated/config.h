// The port's configuration, brought close to that of a stock board.
#include "mpconfigport.h"

// These add work to every allocation, which stock boards do not do.
#undef MICROPY_MEM_STATS
#undef MICROPY_MALLOC_USES_ALLOCATED_SIZE

// Without the port's own setting, each of these is on.
#undef MICROPY_PY_ASYNCIO
#undef MICROPY_PY_SELECT
#undef MICROPY_PY_SYS_STDIO_BUFFER
#undef MICROPY_PY_TIME
#undef MICROPY_VFS_ROM_IOCTL

#define MICROPY_PY_OS_UNAME (1)

#if defined(__xtensa__)
#define MICROPY_EMIT_XTENSAWIN (1)
#define MICROPY_NLR_SETJMP (1)
#endif

// Like a stock ESP32: no inline assembler or extensions, and imported native code is moved out of the heap.
#if defined(__xtensa__) || defined(__riscv)
#undef MICROPY_EMIT_INLINE_RV32
#undef MICROPY_EMIT_RV32_ZBA
#undef MICROPY_EMIT_RV32_ZCMP
void *commit_code(void *code, unsigned length, void *relocations);
#define MP_PLAT_COMMIT_EXEC(code, length, relocations) commit_code(code, length, relocations)
#endif

// Bytecode looks for Ctrl-C every so many jumps. An interrupt would make instruction counts vary.
extern unsigned jumps_until_poll;
void console_poll(void);
void clock_idle(void);
#define MICROPY_VM_HOOK_LOOP if (--jumps_until_poll == 0) { console_poll(); }
#define MICROPY_INTERNAL_EVENT_HOOK console_poll()
#define MICROPY_INTERNAL_WFE(timeout_ms) clock_idle()
