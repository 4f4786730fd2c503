// The ROMFS partition, if the host asks for one. Like flash, a write only clears bits, so it must be erased first.
#include <string.h>

#include "extmod/vfs.h"
#include "py/mperrno.h"
#include "py/objarray.h"

#include "board.h"

#define WRITE_BYTES (16)

mp_obj_t mp_vfs_rom_ioctl(size_t count, const mp_obj_t *arguments) {
    uint8_t *rom = settings.disk + settings.disk_bytes + ((settings.heap_bytes + 15) & ~15);
    mp_int_t request = mp_obj_get_int(arguments[0]);
    if (request == MP_VFS_ROM_IOCTL_GET_NUMBER_OF_SEGMENTS) {
        return MP_OBJ_NEW_SMALL_INT(settings.rom_bytes != 0);
    }
    if (!settings.rom_bytes) {
        return MP_OBJ_NEW_SMALL_INT(-MP_EINVAL);
    }
    if (request == MP_VFS_ROM_IOCTL_GET_SEGMENT) {
        return mp_obj_new_memoryview('B', settings.rom_bytes, rom);
    }
    if (request == MP_VFS_ROM_IOCTL_WRITE_COMPLETE) {
        return MP_OBJ_NEW_SMALL_INT(0);
    }
    size_t number = count > 2 ? mp_obj_get_int(arguments[2]) : 0;
    if (request == MP_VFS_ROM_IOCTL_WRITE_PREPARE && count == 3 && number <= settings.rom_bytes) {
        memset(rom, 0xFF, number);
        return MP_OBJ_NEW_SMALL_INT(WRITE_BYTES);
    }
    if (request == MP_VFS_ROM_IOCTL_WRITE && count == 4) {
        mp_buffer_info_t data;
        mp_get_buffer_raise(arguments[3], &data, MP_BUFFER_READ);
        if (number + data.len <= settings.rom_bytes && (number | data.len) % WRITE_BYTES == 0) {
            for (size_t i = 0; i < data.len; i++) {
                rom[number + i] &= ((uint8_t *)data.buf)[i];
            }
            return MP_OBJ_NEW_SMALL_INT(0);
        }
    }
    return MP_OBJ_NEW_SMALL_INT(-MP_EINVAL);
}
