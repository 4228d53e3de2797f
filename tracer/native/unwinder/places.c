#include "tracer/native/unwinder/places.h"

#include "base/keyed.h"
#include "tracer/native/unwinder/prologue.h"
#include "tracer/native/unwinder/symbol_names.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_SYMBOL_BYTES = 8192,
    MOST_PLACES_OF_AN_IMAGE = 1 << 16,
    /* Unknown code in anonymous memory may mean that the list of images is stale. Reading that
     * takes milliseconds, so for this reason it is done only once in so many batches. */
    BATCHES_BETWEEN_DOUBTS = 64,
};

void nbp_places_begin_batch(nbp_places *places) {
    places->batch++;
    nbp_peek_reset(&places->peek);
}

void nbp_places_free(nbp_places *places) {
    nbp_images_free(&places->images);
    nbp_generated_free(&places->generated);
    nbp_names_free(&places->names);
}

static void check_generated_code(nbp_places *places) {
    if (places->generated_batch == places->batch) {
        return;
    }
    places->generated_batch = places->batch;
    bool has_changed = nbp_generated_refresh(&places->generated, &places->images, &places->peek);
    for (size_t at = 0; has_changed && at < places->images.count; at++) {
        if (!places->images.items[at].head_address) {
            nbp_image_forget_places(&places->images.items[at]);
        }
    }
}

/* One that is seen for the first time may have taken the place of the one that the list names. */
static bool is_current(nbp_places *places, nbp_image *image) {
    if (image->checked_batch == places->batch) {
        return true;
    }
    bool is_unproven = !image->checked_batch && places->listed_batch != places->batch;
    if (is_unproven || !nbp_image_inspect(image, &places->peek)) {
        return false;
    }
    image->checked_batch = places->batch;
    return true;
}

nbp_image *nbp_places_image(nbp_places *places, uintptr_t pc, bool is_return_address) {
    nbp_image *image = nbp_images_find(&places->images, pc);
    uint64_t age = places->batch - places->listed_batch;
    bool is_old = age >= BATCHES_BETWEEN_DOUBTS;
    bool is_stale =
        !image ? !is_return_address || nbp_follows_call(&places->peek, pc + 1)
               : !is_current(places, image) || (is_old && !image->head_address &&
                                                !nbp_generated_find(&places->generated, pc));
    if (is_stale && age) {
        places->listed_batch = places->batch;
        nbp_images_refresh(&places->images);
        image = nbp_images_find(&places->images, pc);
    }
    if (!image || !is_current(places, image)) {
        return NULL;
    }
    if (!image->head_address) {
        check_generated_code(places);
    }
    return image;
}

static void read_from_memory(nbp_places *places, uintptr_t address, char *symbol) {
    for (size_t at = 0;
         at < MOST_SYMBOL_BYTES - 1 &&
         nbp_peek_read(&places->peek, (const char *)address + at, &symbol[at], 1) && symbol[at];
         at++) {
    }
}

/* The file is not kept open: the program may count its descriptors, or close them all. */
static void read_from_file(nbp_image *image, uintptr_t pc, char *symbol) {
    bool is_worth_opening =
        !image->has_read_symbols || nbp_symbols_name_offset(&image->symbols, pc);
    int file = is_worth_opening ? nbp_image_open(image) : -1;
    if (file < 0) {
        return;
    }
    if (!image->has_read_symbols) {
        image->has_read_symbols = true;
        Elf *elf = elf_begin(file, ELF_C_READ, NULL);
        nbp_symbols_read(&image->symbols, elf, image->bias);
        elf_end(elf);
    }
    size_t offset = nbp_symbols_name_offset(&image->symbols, pc);
    if (offset && pread(file, symbol, MOST_SYMBOL_BYTES - 1, (off_t)offset) < 0) {
        *symbol = '\0';
    }
    close(file);
}

static nbp_native_function name_function(nbp_places *places, nbp_image *image,
                                         const nbp_generated_object *object, uintptr_t pc) {
    char symbol[MOST_SYMBOL_BYTES] = "";
    const char *library = image->head_address          ? image->path
                          : object && object->is_numba ? NBP_NUMBA_LIBRARY
                                                       : "<generated>";
    const char *known = nbp_libc_names_find(&places->libc_names, &places->peek, image, pc);
    if (known) {
        memcpy(symbol, known, strlen(known) + 1);
    } else if (object) {
        read_from_memory(places, object->address + nbp_symbols_name_offset(&object->symbols, pc),
                         symbol);
    } else if (image->head_address) {
        read_from_file(image, pc, symbol);
    }
    nbp_text name = {0};
    if (*symbol) {
        nbp_symbol_name(&name, symbol, library);
    } else if (!image->head_address) {
        nbp_text_add(&name, "[generated code]");
    } else {
        nbp_text_format(&name, *library == '[' ? "%s" : "[%s]", basename(library));
    }
    nbp_native_function function = {
        name.failed ? NULL : nbp_names_keep_utf8(&places->names, nbp_text_string(&name)),
        nbp_names_keep_utf8(&places->names, library)};
    nbp_text_free(&name);
    return function;
}

static void find_rule(nbp_place *place, nbp_peek *peek, const nbp_image *image,
                      const nbp_generated_object *object, uintptr_t pc) {
    if (object && object->frames) {
        place->rule = nbp_frame_rule_from_section(peek, object->frames, object->frames_bytes, pc);
    } else if (image->frame_index) {
        place->rule = nbp_frame_rule_from_index(peek, image->frame_index, pc);
    }
    if (object && !place->rule) {
        place->rule = nbp_prologue_rule(peek, nbp_symbols_find(&object->symbols, pc)->start, pc);
        place->is_guess = true;
    }
}

const nbp_place *nbp_places_find(nbp_places *places, nbp_image *image, uintptr_t pc,
                                 bool wants_name) {
    uint64_t position = nbp_map_get(&image->place_index, pc);
    nbp_place *place = position ? &image->places.items[position - 1] : NULL;
    if (place && (place->function.name || !wants_name)) {
        return place;
    }
    const nbp_generated_object *object =
        image->head_address ? NULL : nbp_generated_find(&places->generated, pc);
    if (!place) {
        if (image->places.count >= MOST_PLACES_OF_AN_IMAGE) {
            nbp_image_forget_places(image);
        }
        if (!(place = nbp_keyed_item(&image->places, &image->place_index, pc))) {
            return NULL;
        }
        find_rule(place, &places->peek, image, object, pc);
    }
    if (wants_name) {
        place->function = name_function(places, image, object, pc);
    }
    return place->function.name || !wants_name ? place : NULL;
}
