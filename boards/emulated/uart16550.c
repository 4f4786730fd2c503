// The UART of the RV32 and Xtensa machines. Its registers are UART_STRIDE bytes apart.
#include "board.h"

#define UART(index) (*(volatile uint8_t *)(UART_ADDRESS + (index) * UART_STRIDE))
#define DATA UART(0)
#define INTERRUPT_ENABLE UART(1)
#define LINE_STATUS UART(5)

#define BYTE_RECEIVED (0x01)
#define READY_TO_SEND (0x20)

// The FIFO stays off: turning it on would drop a byte that arrived while the board was booting.
void uart_init(void) {
    INTERRUPT_ENABLE = BYTE_RECEIVED;
}

int uart_read(void) {
    return LINE_STATUS & BYTE_RECEIVED ? DATA : -1;
}

void uart_write(uint8_t byte) {
    while (!(LINE_STATUS & READY_TO_SEND)) {
    }
    DATA = byte;
}
