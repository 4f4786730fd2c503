// Standard input and output on the UART, with Ctrl-C.
#include "py/mphal.h"
#include "py/ringbuf.h"
#include "py/runtime.h"
#include "py/stream.h"
#include "shared/runtime/interrupt_char.h"

#include "board.h"

unsigned jumps_until_poll = JUMPS_BETWEEN_POLLS;

static uint8_t input_bytes[1024];
static ringbuf_t input = {input_bytes, sizeof(input_bytes)};

void console_poll(void) {
    jumps_until_poll = JUMPS_BETWEEN_POLLS;
    clock_instructions(); // Often enough that the 32-bit hardware counter never laps.
    int received;
    while (ringbuf_free(&input) && (received = uart_read()) >= 0) {
        if (received == mp_interrupt_char) {
            // What follows is meant for the REPL, so it stays in the UART.
            mp_sched_keyboard_interrupt();
            return;
        }
        ringbuf_put(&input, received);
    }
}

int mp_hal_stdin_rx_chr(void) {
    mp_event_handle_nowait();
    while (!ringbuf_avail(&input)) {
        clock_idle();
        mp_event_handle_nowait();
    }
    return ringbuf_get(&input);
}

uintptr_t mp_hal_stdio_poll(uintptr_t wanted) {
    console_poll();
    return wanted & (MP_STREAM_POLL_WR | (ringbuf_avail(&input) ? MP_STREAM_POLL_RD : 0));
}

mp_uint_t mp_hal_stdout_tx_strn(const char *text, size_t length) {
    for (size_t i = 0; i < length; i++) {
        uart_write(text[i]);
    }
    return length;
}
