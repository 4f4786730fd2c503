QEMU_ARCH = riscv32
IMAGE_START = 0x80000000

# The older ISA specification includes the CSR instructions. Debian's libgcc comes for rv32im, not rv32imc.
RV32_ARCH = rv32imc
AFLAGS += -misa-spec=2.2
CPU_FLAGS = -march=rv32im -mabi=ilp32
LIBS = $(shell $(CC) $(CPU_FLAGS) -print-libgcc-file-name)
CFLAGS += -DUART_ADDRESS=0x10000000 -DUART_STRIDE=1
MPY_CROSS_FLAGS += -march=rv32imc

override SRC_C += $(BOARD_DIR)/rv32/cpu.c $(BOARD_DIR)/uart16550.c shared/runtime/gchelper_native.c
override SRC_BOARD_O += shared/runtime/gchelper_rv32i.o
