QEMU_ARCH = arm
IMAGE_START = 0

CPU_cortex-m3 = -mfloat-abi=soft -mno-unaligned-access
CPU_cortex-m4 = -mfloat-abi=hard -mfpu=fpv4-sp-d16
CPU_cortex-m7 = -mfloat-abi=hard -mfpu=fpv5-d16
CPU_FLAGS = -mthumb -mcpu=$(BOARD) $(CPU_$(BOARD))
CFLAGS += $(CPU_FLAGS)

MPY_cortex-m3 = armv7m
MPY_cortex-m4 = armv7emsp
MPY_cortex-m7 = armv7emdp
MPY_CROSS_FLAGS += -march=$(MPY_$(BOARD))

override SRC_C += $(BOARD_DIR)/cortex_m/cpu.c shared/runtime/gchelper_native.c
override SRC_BOARD_O += shared/runtime/gchelper_thumb2.o
