// Describes QEMU's de233_fpu core to binutils. It is built for the host.
// The included files come from Debian's qemu and binutils sources when the board is built.
#include <stdint.h>

#include "core-isa.h"

// What a vendor's toolchain would add to core-isa.h.
enum { XTHAL_ABI_WINDOWED, XTHAL_ABI_CALL0 };
#define XSHAL_ABI XTHAL_ABI_WINDOWED
#define XSHAL_HAVE_TEXT_SECTION_LITERALS 1
#define XSHAL_USE_ABSOLUTE_LITERALS 0
#define XCHAL_HAVE_MMU XCHAL_HAVE_PTP_MMU
#define XCHAL_MMU_MIN_PTE_PAGE_SIZE 12

#define XTENSA_CONFIG_DEFINITION
#include "xtensa-dynconfig.h"
XTENSA_CONFIG_INSTANCE_LIST;

#define ATTRIBUTE_UNUSED __attribute__((unused))
#include "xtensa-modules.c.inc"
