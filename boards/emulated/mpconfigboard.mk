# The emulated boards, as out-of-tree boards of MicroPython's ports/qemu. FAMILY names a folder here.

# Set ahead of the family's file, which may add to them. They replace the port's own start-up code and
# drivers, which have no clock, no disk and no Ctrl-C.
override SRC_C = \
	$(addprefix $(BOARD_DIR)/,main.c clock.c console.c disk.c rom.c) \
	shared/libc/string0.c \
	shared/readline/readline.c \
	$(addprefix shared/runtime/,interrupt_char.c pyexec.c stdout_helpers.c sys_stdio_mphal.c)
override SRC_BOARD_O =

include $(BOARD_DIR)/$(FAMILY)/family.mk

QEMU_MACHINE = Emulator
MICROPY_HEAP_SIZE = 0 # main.c takes the real size from the start-up settings.
MICROPY_VFS_LFS2 = 1
CFLAGS += -I$(BOARD_DIR) -DMP_CONFIGFILE='<config.h>' -DMICROPY_HW_MCU_NAME='"$(BOARD)"'

LD = $(CC) # Newer versions of the port link with $(LD).
LDSCRIPT = $(BOARD_DIR)/link.ld
override LDFLAGS = -nostdlib -T $(LDSCRIPT) $(CPU_FLAGS) -Wl,--gc-sections,--no-warn-rwx-segments \
	-Wl,--defsym=image_start=$(IMAGE_START),--defsym=settings=$(SETTINGS_ADDRESS)
