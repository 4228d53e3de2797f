#include "tracer/native/unwinder/prologue.h"

#include <string.h>

enum {
    MOST_PROLOGUE_BYTES = 32,
    LONGEST_INSTRUCTION_BYTES = 7,
    WORD_BYTES = 8,
};

/* Returns the length of the instruction, or 0 for one that is no part of a prologue. */
static size_t follow(nbp_frame_layout *layout, const uint8_t *code) {
    static const int low_registers[] = {0, 2, 1, 3, 7, 6, 4, 5}; /* by their DWARF numbers */
    bool is_high = code[0] == 0x41;
    int32_t grown_bytes = 0;
    size_t length = 0;
    if ((code[is_high] & 0xf8) == 0x50) { /* push */
        int number = is_high ? 8 + (code[1] & 7) : low_registers[code[0] & 7];
        layout->size_bytes += WORD_BYTES;
        layout->saved_at[number] = layout->size_bytes;
        return 1 + is_high;
    }
    if (memcmp(code, "\x48\x89\xe5", 3) == 0) { /* mov rbp, rsp */
        layout->frame_pointer_at = layout->size_bytes;
        length = 3;
    } else if (memcmp(code, "\x48\x83\xec", 3) == 0) { /* sub rsp, a byte */
        grown_bytes = code[3];
        length = 4;
    } else if (memcmp(code, "\x48\x81\xec", 3) == 0 && !code[6]) { /* sub rsp, four bytes */
        memcpy(&grown_bytes, code + 3, sizeof grown_bytes);
        length = 7;
    }
    layout->size_bytes += grown_bytes;
    return length;
}

nbp_frame_rule *nbp_prologue_rule(nbp_peek *peek, uintptr_t start, uintptr_t pc) {
    uint8_t code[MOST_PROLOGUE_BYTES + LONGEST_INSTRUCTION_BYTES] = {0};
    size_t done_bytes = pc - start < MOST_PROLOGUE_BYTES ? pc - start : MOST_PROLOGUE_BYTES;
    if (!nbp_peek_read(peek, (const void *)start, code, done_bytes)) {
        return NULL;
    }
    nbp_frame_layout layout = {.size_bytes = WORD_BYTES, .saved_at[NBP_REGISTER_PC] = WORD_BYTES};
    for (size_t at = 0, length; at < done_bytes && (length = follow(&layout, code + at));) {
        at += length;
    }
    return nbp_frame_rule_from_layout(&layout);
}

bool nbp_follows_call(nbp_peek *peek, uintptr_t address) {
    uint8_t code[LONGEST_INSTRUCTION_BYTES];
    const uint8_t *end = code + sizeof code;
    if (!nbp_peek_read(peek, (const void *)(address - sizeof code), code, sizeof code)) {
        return false;
    }
    bool is_call = end[-5] == 0xe8;
    for (const uint8_t *at = code; at + 2 <= end; at++) { /* through a register or through memory */
        is_call |= at[0] == 0xff && (at[1] & 0x38) == 0x10;
    }
    return is_call;
}
