#include "tracer/linux/mappings.h"

#include "base/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

bool nbp_mappings_open(nbp_mappings *mappings, int process_id) {
    char path[32] = "/proc/self/maps";
    if (process_id != NBP_THIS_PROCESS) {
        snprintf(path, sizeof path, "/proc/%d/maps", process_id);
    }
    *mappings = (nbp_mappings){.file = fopen(path, "re")};
    return mappings->file;
}

/* Also steps over the one character that follows the number. */
static uint64_t read_number(char **at, int base) {
    uint64_t number = strtoull(*at, at, base);
    *at += **at != '\0';
    return number;
}

static bool cut_suffix(char *text, const char *suffix) {
    size_t size = strlen(text), suffix_size = strlen(suffix);
    bool has_it = size >= suffix_size && strcmp(text + size - suffix_size, suffix) == 0;
    if (has_it) {
        text[size - suffix_size] = '\0';
    }
    return has_it;
}

/* A line is "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH". */
bool nbp_mappings_next(nbp_mappings *mappings, nbp_mapping *mapping) {
    if (getline(&mappings->line, &mappings->room_bytes, mappings->file) <= 0) {
        return false;
    }
    char *at = mappings->line;
    cut_suffix(at, "\n");
    mapping->is_deleted = cut_suffix(at, " (deleted)");
    mapping->start = read_number(&at, 16);
    mapping->end = read_number(&at, 16);
    size_t rights_size = strcspn(at, " ");
    mapping->is_read_write = strncmp(at, "rw", 2) == 0;
    mapping->is_executable = memchr(at, 'x', rights_size);
    at += rights_size;
    mapping->file_offset = read_number(&at, 16);
    uint32_t major = (uint32_t)read_number(&at, 16);
    mapping->device = nbp_map_pair(major, (uint32_t)read_number(&at, 16));
    mapping->inode = read_number(&at, 10);
    mapping->path = at + strspn(at, " ");
    return true;
}

void nbp_mappings_close(nbp_mappings *mappings) {
    free(mappings->line);
    fclose(mappings->file);
}

/* Linux lists a shared anonymous mapping as "/dev/zero (deleted)". */
static bool is_anonymous(const nbp_mapping *mapping) {
    return !strchr(mapping->path, '/') ||
           (mapping->is_deleted && strcmp(mapping->path, "/dev/zero") == 0);
}

void nbp_anonymous_mappings_visit(void (*visit)(uintptr_t address, size_t size_bytes,
                                                void *context),
                                  void *context) {
    nbp_mappings mappings;
    if (!nbp_mappings_open(&mappings, NBP_THIS_PROCESS)) {
        return;
    }
    for (nbp_mapping each; nbp_mappings_next(&mappings, &each);) {
        if (each.is_read_write && is_anonymous(&each)) {
            visit(each.start, each.end - each.start, context);
        }
    }
    nbp_mappings_close(&mappings);
}

/* The first mapping that holds `address`, or with none, that is of `file`. */
static bool find_mapping(int process_id, uintptr_t address, nbp_mapped_file *file) {
    nbp_mappings mappings;
    if (!nbp_mappings_open(&mappings, process_id)) {
        return false;
    }
    bool is_found = false;
    for (nbp_mapping each; !is_found && nbp_mappings_next(&mappings, &each);) {
        is_found = address ? each.start <= address && address < each.end
                           : each.device == file->device && each.inode == file->inode;
        if (is_found) {
            *file = (nbp_mapped_file){each.device, each.inode, each.start};
        }
    }
    nbp_mappings_close(&mappings);
    errno = 0;
    return is_found;
}

bool nbp_mapped_file_at(const void *address, nbp_mapped_file *file) {
    return find_mapping(NBP_THIS_PROCESS, (uintptr_t)address, file) &&
           find_mapping(NBP_THIS_PROCESS, 0, file);
}

bool nbp_mapped_file_find(int process_id, nbp_mapped_file *file) {
    return find_mapping(process_id, 0, file);
}
