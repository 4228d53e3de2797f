#include "tracer/native/unwinder/frame_rule.h"

#include "base/array.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_OPERATIONS = 64,
    MOST_DEPTH = 8,
    MOST_SECTION_BYTES = 1 << 22,
};

/* What a callee must give back as it found it: rbx, rbp and r12 to r15. Then the return address. */
static const int restored[] = {3, 6, 12, 13, 14, 15, NBP_REGISTER_PC};

enum {
    RESTORED_COUNT = NBP_COUNT(restored)
};

typedef struct {
    uint8_t code, from; /* a DW_OP_ constant, and the register that it reads */
    int32_t number;
} operation;

/* DWARF expressions, one after another. The first gives the canonical frame address (CFA), which is
 * the caller's stack pointer. The others say where each of `restored` is; an empty one, that it is
 * unchanged. */
struct nbp_frame_rule {
    bool is_signal_frame;
    uint8_t lengths[1 + RESTORED_COUNT];
    operation operations[];
};

static operation compact(const Dwarf_Op *op) {
    if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx) {
        uint8_t from = op->number < NBP_REGISTER_COUNT ? (uint8_t)op->number : UINT8_MAX;
        return (operation){op->atom, from, op->atom == DW_OP_bregx ? (int32_t)op->number2 : 0};
    }
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
        return (operation){DW_OP_bregx, op->atom - DW_OP_breg0, (int32_t)op->number};
    }
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
        return (operation){DW_OP_consts, 0, op->atom - DW_OP_lit0};
    }
    bool is_constant = op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts;
    return (operation){is_constant ? DW_OP_consts : op->atom, 0, (int32_t)op->number};
}

static nbp_frame_rule *new_rule(const nbp_frame_rule *head, const operation *all, size_t count) {
    nbp_frame_rule *rule = malloc(sizeof *head + count * sizeof *all);
    if (rule) {
        *rule = *head;
        memcpy(rule->operations, all, count * sizeof *all);
    }
    return rule;
}

static nbp_frame_rule *rule_of(Dwarf_Frame *frame) {
    nbp_frame_rule head = {0};
    operation all[MOST_OPERATIONS];
    size_t total = 0;
    dwarf_frame_info(frame, NULL, NULL, &head.is_signal_frame);
    for (size_t at = 0; at <= RESTORED_COUNT; at++) {
        Dwarf_Op room[3], *ops;
        size_t count;
        int status = at ? dwarf_frame_register(frame, restored[at - 1], room, &ops, &count)
                        : dwarf_frame_cfa(frame, &ops, &count);
        if (status != 0 || count > MOST_OPERATIONS - total) {
            return NULL;
        }
        head.lengths[at] = (uint8_t)count;
        for (size_t each = 0; each < count; each++) {
            all[total++] = compact(&ops[each]);
        }
    }
    return new_rule(&head, all, total);
}

nbp_frame_rule *nbp_frame_rule_from_layout(const nbp_frame_layout *layout) {
    nbp_frame_rule head = {.lengths[0] = 1};
    operation all[1 + 2 * RESTORED_COUNT] = {{DW_OP_bregx, NBP_REGISTER_SP, layout->size_bytes}};
    if (layout->frame_pointer_at) {
        all[0] = (operation){DW_OP_bregx, NBP_REGISTER_BP, layout->frame_pointer_at};
    }
    size_t total = 1;
    for (size_t at = 0; at < RESTORED_COUNT; at++) {
        if (layout->saved_at[restored[at]]) {
            all[total++] = (operation){.code = DW_OP_call_frame_cfa};
            all[total++] = (operation){DW_OP_plus_uconst, 0, -layout->saved_at[restored[at]]};
            head.lengths[at + 1] = 2;
        }
    }
    return new_rule(&head, all, total);
}

/* libdw reads only ELF files, and a library's own may have been deleted or replaced since it was
 * loaded. So it gets this one, whose only section is copied from memory. */
typedef struct {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[16];
    char entries[];
} wrapper;

static wrapper *new_wrapper(uintptr_t address, size_t size_bytes) {
    wrapper *file = size_bytes <= MOST_SECTION_BYTES ? malloc(sizeof *file + size_bytes) : NULL;
    if (file) {
        *file = (wrapper){
            .header = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                       .e_type = ET_DYN,
                       .e_machine = EM_X86_64,
                       .e_version = EV_CURRENT,
                       .e_ehsize = sizeof(Elf64_Ehdr),
                       .e_shoff = offsetof(wrapper, sections),
                       .e_shentsize = sizeof(Elf64_Shdr),
                       .e_shnum = NBP_COUNT(file->sections),
                       .e_shstrndx = 1},
            .sections = {[1] = {.sh_type = SHT_STRTAB,
                                .sh_offset = offsetof(wrapper, names),
                                .sh_size = sizeof file->names},
                         [2] = {.sh_name = 1,
                                .sh_type = SHT_PROGBITS,
                                .sh_addr = address,
                                .sh_offset = offsetof(wrapper, entries),
                                .sh_size = size_bytes}},
            .names = "\0.eh_frame"};
    }
    return file;
}

static nbp_frame_rule *rule_in(wrapper *file, uintptr_t pc) {
    Elf *elf = elf_memory((char *)file, sizeof *file + file->sections[2].sh_size);
    Dwarf_CFI *information = elf ? dwarf_getcfi_elf(elf) : NULL;
    Dwarf_Frame *frame = NULL;
    nbp_frame_rule *rule =
        information && dwarf_cfi_addrframe(information, pc, &frame) == 0 ? rule_of(frame) : NULL;
    free(frame);
    dwarf_cfi_end(information);
    elf_end(elf);
    return rule;
}

nbp_frame_rule *nbp_frame_rule_from_section(const nbp_peek *peek, uintptr_t section,
                                            size_t size_bytes, uintptr_t pc) {
    wrapper *file = new_wrapper(section, size_bytes);
    bool ok = file && nbp_peek_read_alone(peek, (const void *)section, file->entries, size_bytes);
    nbp_frame_rule *rule = ok ? rule_in(file, pc) : NULL;
    free(file);
    return rule;
}

/* Every linker gives the index this one encoding. */
uintptr_t nbp_frame_entry_of(nbp_peek *peek, uintptr_t index, uintptr_t pc) {
    struct {
        uint8_t version, section_encoding, count_encoding, row_encoding;
        int32_t section;
        uint32_t count;
    } head;
    struct {
        int32_t start, entry;
    } row;
    if (!nbp_peek_read(peek, (const void *)index, &head, sizeof head) || head.version != 1 ||
        head.section_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4) ||
        head.count_encoding != DW_EH_PE_udata4 ||
        head.row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
        return 0;
    }
    uintptr_t found = 0;
    for (size_t low = 0, high = head.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (!nbp_peek_read(peek, (const void *)(index + sizeof head + middle * sizeof row), &row,
                           sizeof row)) {
            return 0;
        }
        if (index + row.start <= pc) {
            found = index + row.entry;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return found;
}

/* A large library's .eh_frame has megabytes. Only the one entry is copied, with the common
 * information entry (CIE) that it refers to moved up in front of it. */
nbp_frame_rule *nbp_frame_rule_from_index(nbp_peek *peek, uintptr_t index, uintptr_t pc) {
    struct {
        uint32_t length; /* of what follows it */
        uint32_t link;   /* how far before this member the CIE is */
    } own, common;
    uintptr_t own_at = nbp_frame_entry_of(peek, index, pc);
    if (!own_at || !nbp_peek_read(peek, (const void *)own_at, &own, sizeof own) ||
        own.length < sizeof own.link) {
        return NULL;
    }
    uintptr_t common_at = own_at + sizeof own.length - own.link;
    if (!nbp_peek_read(peek, (const void *)common_at, &common, sizeof common)) {
        return NULL;
    }
    size_t own_bytes = sizeof own.length + own.length,
           common_bytes = sizeof common.length + common.length;
    wrapper *file = new_wrapper(own_at - common_bytes, common_bytes + own_bytes);
    nbp_frame_rule *rule = NULL;
    if (file && nbp_peek_read(peek, (const void *)common_at, file->entries, common_bytes) &&
        nbp_peek_read(peek, (const void *)own_at, file->entries + common_bytes, own_bytes)) {
        own.link = (uint32_t)(common_bytes + sizeof own.length);
        memcpy(file->entries + common_bytes, &own, sizeof own);
        rule = rule_in(file, pc);
    }
    free(file);
    return rule;
}

typedef struct {
    const nbp_stack_copy *copy;
    const uintptr_t *registers;
    uintptr_t frame_address;
    uintptr_t values[MOST_DEPTH];
    size_t depth;
} machine;

static bool push(machine *self, uintptr_t value) {
    if (self->depth == MOST_DEPTH) {
        return false;
    }
    self->values[self->depth++] = value;
    return true;
}

static bool load(const nbp_stack_copy *copy, uintptr_t *value) {
    size_t offset = *value - copy->start;
    bool is_inside = offset < copy->size_bytes && copy->size_bytes - offset >= sizeof *value;
    return is_inside && memcpy(value, copy->bytes + offset, sizeof *value);
}

static bool combine(uint8_t code, uintptr_t *left, uintptr_t right) {
    switch (code) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_shl:
        *left <<= right % 64;
        return true;
    case DW_OP_ge:
        *left = (intptr_t)*left >= (intptr_t)right;
        return true;
    default:
        return false;
    }
}

/* It knows the operations that compilers, linkers and hand-written assembly use in .eh_frame. */
static bool run(machine *self, operation op) {
    uintptr_t *end = self->values + self->depth;
    switch (op.code) {
    case DW_OP_call_frame_cfa:
        return push(self, self->frame_address);
    case DW_OP_regx:
    case DW_OP_bregx:
        return op.from < NBP_REGISTER_COUNT && push(self, self->registers[op.from] + op.number);
    case DW_OP_consts:
        return push(self, op.number);
    case DW_OP_stack_value:
        return true;
    case DW_OP_drop:
        return self->depth && self->depth--;
    case DW_OP_deref:
        return self->depth && load(self->copy, end - 1);
    case DW_OP_plus_uconst:
        return self->depth && combine(DW_OP_plus, end - 1, op.number);
    default:
        return self->depth >= 2 && combine(op.code, end - 2, self->values[--self->depth]);
    }
}

static bool evaluate(machine *self, const operation *ops, size_t count, uintptr_t *result) {
    self->depth = 0;
    for (size_t at = 0; at < count; at++) {
        if (!run(self, ops[at])) {
            return false;
        }
    }
    *result = self->depth ? self->values[self->depth - 1] : 0;
    return self->depth;
}

nbp_step nbp_frame_rule_apply(const nbp_frame_rule *rule, const nbp_stack_copy *copy,
                              uintptr_t registers[NBP_REGISTER_COUNT]) {
    if (!rule->lengths[RESTORED_COUNT]) {
        return NBP_STEP_AT_ROOT;
    }
    uintptr_t before[NBP_REGISTER_COUNT];
    memcpy(before, registers, sizeof before);
    machine self = {.copy = copy, .registers = before};
    const operation *ops = rule->operations;
    if (!evaluate(&self, ops, rule->lengths[0], &self.frame_address) ||
        self.frame_address <= before[NBP_REGISTER_SP]) {
        return NBP_STEP_FAILED;
    }
    registers[NBP_REGISTER_SP] = self.frame_address;
    for (size_t at = 0; at < RESTORED_COUNT; at++) {
        ops += rule->lengths[at];
        size_t count = rule->lengths[at + 1];
        if (count) {
            uint8_t last = ops[count - 1].code;
            uintptr_t value;
            bool is_known = evaluate(&self, ops, count, &value) &&
                            (last == DW_OP_stack_value || last == DW_OP_regx || load(copy, &value));
            registers[restored[at]] = is_known ? value : 0;
        }
    }
    return !registers[NBP_REGISTER_PC] ? NBP_STEP_FAILED
           : rule->is_signal_frame     ? NBP_STEP_INTERRUPTED
                                       : NBP_STEP_CALLER;
}
