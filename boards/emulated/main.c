// Boots MicroPython the way a stock board does: mount the disk, run boot.py and main.py, serve the REPL.
#include <stdlib.h>
#include <string.h>

#include "py/builtin.h"
#include "py/cstack.h"
#include "py/gc.h"
#include "py/objstr.h"
#include "py/persistentcode.h"
#include "py/runtime.h"
#include "shared/readline/readline.h"
#include "shared/runtime/gchelper.h"
#include "shared/runtime/pyexec.h"

#include "board.h"

#define STACK_LIMIT_BYTES (16 * 1024)

extern const mp_obj_module_t mp_module_os;
extern char code_memory_start[], code_memory_end[];

static const MP_DEFINE_STR_OBJ(library_folder, "/lib");
static char *free_code_memory;

#ifdef MP_PLAT_COMMIT_EXEC
void *commit_code(void *code, unsigned length, void *relocations) {
    char *home = free_code_memory;
    if (length > code_memory_end - home) {
        m_malloc_fail(length);
    }
    free_code_memory += (length + 3) & ~3;
    if (relocations) {
        mp_native_relocate(relocations, code, (uintptr_t)home);
    }
    return memcpy(home, code, length);
}
#endif

// These strings are constants to MicroPython, but the whole image is in RAM.
static void rename_machine(mp_obj_t owner, qstr attribute) {
    mp_obj_str_t *name = MP_OBJ_TO_PTR(mp_load_attr(owner, attribute));
    name->data = (const byte *)settings.machine;
    name->len = strlen(settings.machine);
}

static void start_interpreter(void) {
    uint8_t *heap = settings.disk + settings.disk_bytes;
    gc_init(heap, heap + settings.heap_bytes);
    free_code_memory = code_memory_start;
    mp_init();
    readline_init0();
    rename_machine(mp_load_attr(MP_OBJ_FROM_PTR(&mp_module_sys), MP_QSTR_implementation), MP_QSTR__machine);
    rename_machine(mp_call_function_0(mp_load_attr(MP_OBJ_FROM_PTR(&mp_module_os), MP_QSTR_uname)), MP_QSTR_machine);
    disk_mount();
    mp_obj_list_append(mp_sys_path, MP_OBJ_FROM_PTR(&library_folder));
}

void run_micropython(void) {
    cpu_init();
    uart_init();
    mp_cstack_init_with_top(stack_end, STACK_LIMIT_BYTES);
    for (;;) {
        start_interpreter();
        pyexec_file_if_exists("boot.py");
        if (pyexec_mode_kind == PYEXEC_MODE_FRIENDLY_REPL) {
            pyexec_file_if_exists("main.py");
        }
        while ((pyexec_mode_kind == PYEXEC_MODE_RAW_REPL ? pyexec_raw_repl() : pyexec_friendly_repl()) == 0) {
        }
        mp_printf(&mp_plat_print, "MPY: soft reboot\n");
        gc_sweep_all();
        mp_deinit();
    }
}

void gc_collect(void) {
    gc_collect_start();
    gc_helper_collect_regs_and_stack();
    gc_collect_end();
}

void exit(int status) {
    for (;;) {
        cpu_power_off();
    }
}

void report_fault(uint32_t cause, uint32_t pc) {
    mp_printf(&mp_plat_print, "\nCPU fault: cause 0x%x at 0x%08x\n", (unsigned)cause, (unsigned)pc);
    exit(1);
}

void nlr_jump_fail(void *exception) {
    mp_obj_print_exception(&mp_plat_print, MP_OBJ_FROM_PTR(exception));
    exit(1);
}
