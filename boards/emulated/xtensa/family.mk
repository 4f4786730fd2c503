# Debian's only Xtensa toolchain is for the ESP8266. The plugin that XTENSA_GNU_CONFIG names (plugin.c)
# retargets its assembler and linker at QEMU's de233_fpu core. Its libgcc is of the other ABI, so
# arithmetic.c stands in.
QEMU_ARCH = xtensa
CROSS_COMPILE = xtensa-lx106-elf-
IMAGE_START = 0x00100000

CPU_FLAGS = -mabi=windowed -mtext-section-literals
CFLAGS += $(CPU_FLAGS) -I$(BOARD_DIR)/xtensa -DUART_ADDRESS=0xFD050020 -DUART_STRIDE=4
AFLAGS += --text-section-literals
MPY_CROSS_FLAGS += -march=xtensawin

override SRC_C += $(addprefix $(BOARD_DIR)/,xtensa/cpu.c xtensa/arithmetic.c uart16550.c)
override SRC_BOARD_O += $(addprefix $(BOARD_DIR)/xtensa/,windows.o exceptions.o)
