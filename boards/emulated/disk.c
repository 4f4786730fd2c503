// The LittleFS disk: RAM outside the heap, formatted by the host.
#include <string.h>

#include "extmod/vfs.h"
#include "extmod/vfs_lfs.h"
#include "py/runtime.h"

#include "board.h"

#define BLOCK_BYTES (4096)

static uint8_t *locate(const mp_obj_t block, const mp_obj_t offset) {
    return settings.disk + mp_obj_get_int(block) * BLOCK_BYTES + mp_obj_get_int(offset);
}

static mp_obj_t read_blocks(mp_obj_t block, mp_obj_t buffer, mp_obj_t offset) {
    mp_buffer_info_t data;
    mp_get_buffer_raise(buffer, &data, MP_BUFFER_WRITE);
    memcpy(data.buf, locate(block, offset), data.len);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_3(read_blocks_obj, read_blocks);

static mp_obj_t write_blocks(mp_obj_t block, mp_obj_t buffer, mp_obj_t offset) {
    mp_buffer_info_t data;
    mp_get_buffer_raise(buffer, &data, MP_BUFFER_READ);
    memcpy(locate(block, offset), data.buf, data.len);
    return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_3(write_blocks_obj, write_blocks);

static mp_obj_t control(mp_obj_t request, mp_obj_t argument) {
    switch (mp_obj_get_int(request)) {
        case MP_BLOCKDEV_IOCTL_BLOCK_COUNT:
            return MP_OBJ_NEW_SMALL_INT(settings.disk_bytes / BLOCK_BYTES);
        case MP_BLOCKDEV_IOCTL_BLOCK_SIZE:
            return MP_OBJ_NEW_SMALL_INT(BLOCK_BYTES);
        default:
            return MP_OBJ_NEW_SMALL_INT(0);
    }
}
static MP_DEFINE_CONST_FUN_OBJ_2(control_obj, control);

// A block device is anything with these three attributes, and a module is the least that has attributes.
static const mp_rom_map_elem_t device_table[] = {
    { MP_ROM_QSTR(MP_QSTR_readblocks), MP_ROM_PTR(&read_blocks_obj) },
    { MP_ROM_QSTR(MP_QSTR_writeblocks), MP_ROM_PTR(&write_blocks_obj) },
    { MP_ROM_QSTR(MP_QSTR_ioctl), MP_ROM_PTR(&control_obj) },
};
static MP_DEFINE_CONST_DICT(device_attributes, device_table);
static const mp_obj_module_t device = { { &mp_type_module }, (mp_obj_dict_t *)&device_attributes };

void disk_mount(void) {
    mp_obj_t root = MP_OBJ_NEW_QSTR(MP_QSTR__slash_);
    mp_obj_t filesystem = mp_call_function_1(MP_OBJ_FROM_PTR(&mp_type_vfs_lfs2), MP_OBJ_FROM_PTR(&device));
    mp_call_function_2(MP_OBJ_FROM_PTR(&mp_vfs_mount_obj), filesystem, root);
    mp_vfs_chdir(root);
}
