#include "tracer/native/unwinder/images.h"

#include "tracer/linux/mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_SEGMENTS = 32,
    PAGE_BYTES = 4096,
};

void nbp_image_forget_places(nbp_image *image) {
    for (size_t at = 0; at < image->places.count; at++) {
        free(image->places.items[at].rule);
    }
    nbp_array_free(&image->places);
    nbp_map_free(&image->place_index);
}

static void forget_contents(nbp_image *image) {
    nbp_image_forget_places(image);
    nbp_symbols_free(&image->symbols);
    free(image->head);
    *image = (nbp_image){image->start, image->end,          image->file_offset,
                         image->inode, image->head_address, .path = image->path};
}

void nbp_images_free(nbp_images *images) {
    for (size_t at = 0; at < images->count; at++) {
        forget_contents(&images->items[at]);
        free(images->items[at].path);
    }
    nbp_array_free(images);
}

nbp_image *nbp_images_find(const nbp_images *images, uintptr_t address) {
    for (size_t low = 0, high = images->count; low < high;) {
        size_t middle = (low + high) / 2;
        nbp_image *image = &images->items[middle];
        if (address < image->start) {
            high = middle;
        } else if (address >= image->end) {
            low = middle + 1;
        } else {
            return image;
        }
    }
    return NULL;
}

/* One that is in `earlier` moves from there, with its caches. */
static void add_image(nbp_images *images, const nbp_mapping *mapping, uintptr_t head_address,
                      const nbp_images *earlier) {
    nbp_image *added = nbp_array_push(images), *known = nbp_images_find(earlier, mapping->start);
    if (added && known && known->path && known->start == mapping->start &&
        known->end == mapping->end && known->inode == mapping->inode &&
        strcmp(known->path, mapping->path) == 0) {
        *added = *known;
        *known = (nbp_image){.start = mapping->start, .end = mapping->end};
    } else if (added) {
        *added = (nbp_image){mapping->start, mapping->end, mapping->file_offset,
                             mapping->inode, head_address, .path = strdup(mapping->path)};
        images->count -= !added->path;
    }
}

void nbp_images_refresh(nbp_images *images) {
    nbp_mappings mappings;
    if (!nbp_mappings_open(&mappings, NBP_THIS_PROCESS)) {
        return;
    }
    nbp_images fresh = {0};
    nbp_mapping first_of_file = {0};
    for (nbp_mapping each; nbp_mappings_next(&mappings, &each);) {
        bool is_elf = each.inode || strcmp(each.path, "[vdso]") == 0;
        first_of_file = is_elf && !each.file_offset ? each : first_of_file;
        if (each.is_executable) {
            bool has_head = is_elf && each.inode == first_of_file.inode;
            add_image(&fresh, &each, has_head ? first_of_file.start : 0, images);
        }
    }
    nbp_mappings_close(&mappings);
    nbp_images_free(images);
    *images = fresh;
}

int nbp_image_open(const nbp_image *image) {
    char head[NBP_IMAGE_HEAD_BYTES];
    int file = image->head && *image->path == '/'
                   ? open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)
                   : -1;
    ssize_t size_bytes = file >= 0 ? pread(file, head, sizeof head, 0) : 0;
    if (file >= 0 && (size_bytes <= 0 || memcmp(head, image->head, (size_t)size_bytes) != 0)) {
        close(file);
        return -1;
    }
    return file;
}

/* patchelf, which wheels go through, may move them to the end of the file. */
static size_t read_segments(const nbp_image *image, Elf64_Phdr segments[MOST_SEGMENTS]) {
    Elf64_Ehdr header;
    memcpy(&header, image->head, sizeof header);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > MOST_SEGMENTS) {
        return 0;
    }
    size_t size_bytes = header.e_phnum * sizeof *segments;
    if (header.e_phoff <= NBP_IMAGE_HEAD_BYTES - size_bytes) {
        memcpy(segments, image->head + header.e_phoff, size_bytes);
        return header.e_phnum;
    }
    int file = nbp_image_open(image);
    if (file < 0) {
        return 0;
    }
    bool ok = pread(file, segments, size_bytes, (off_t)header.e_phoff) == (ssize_t)size_bytes;
    close(file);
    return ok ? header.e_phnum : 0;
}

static void locate(nbp_image *image) {
    Elf64_Phdr segments[MOST_SEGMENTS];
    size_t count = read_segments(image, segments);
    uintptr_t index = 0;
    for (const Elf64_Phdr *each = segments; each < segments + count; each++) {
        if (each->p_type == PT_LOAD && each->p_flags & PF_X &&
            each->p_offset / PAGE_BYTES <= image->file_offset / PAGE_BYTES &&
            image->file_offset < each->p_offset + each->p_filesz) {
            image->bias = image->start - image->file_offset + each->p_offset - each->p_vaddr;
        }
        index = each->p_type == PT_GNU_EH_FRAME ? each->p_vaddr : index;
    }
    image->frame_index = index ? image->bias + index : 0;
}

/* Two libraries can differ in their symbols alone. The list writes a newline as "\012". */
static bool maps_another_file(const nbp_image *image) {
    char link[64], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/map_files/%" PRIxPTR "-%" PRIxPTR, image->start,
             image->end);
    ssize_t size_bytes = readlink(link, path, sizeof path - 1);
    path[size_bytes > 0 ? size_bytes : 0] = '\0';
    return *path && strncmp(path, image->path, strcspn(image->path, "\\")) != 0;
}

bool nbp_image_inspect(nbp_image *image, const nbp_peek *peek) {
    char head[NBP_IMAGE_HEAD_BYTES];
    if (!image->head_address) {
        return true;
    }
    if (!nbp_peek_read_alone(peek, (const void *)image->head_address, head, sizeof head) ||
        (image->head && memcmp(image->head, head, sizeof head) != 0) || maps_another_file(image)) {
        forget_contents(image);
        return false;
    }
    if (!image->head && (image->head = malloc(sizeof head))) {
        memcpy(image->head, head, sizeof head);
        locate(image);
    }
    return true;
}
