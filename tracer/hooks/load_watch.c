#include "tracer/hooks/load_watch.h"

#include "tracer/hooks/imports.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

typedef int32_t platforms_function(uint32_t room, void **platforms, uint32_t *count);

static void notice(bool always);

/* With RTLD_NEXT and RTLD_DEFAULT, dlsym's answer depends on its return address, so the call must
 * be a jump in every kind of build. */
#if __has_attribute(musttail)
#define TAIL_CALLER
#define TAIL_CALL __attribute__((musttail))
#else
#define TAIL_CALLER __attribute__((optimize("O2"), no_sanitize("address", "thread", "undefined")))
#define TAIL_CALL
#endif

static _Atomic(const char *) filtered_prefix;
static _Atomic(nbp_lookup_filter *) lookup_filter;
static atomic_bool is_started;

/* Returns the hook to answer with, or NULL. */
static __attribute__((noinline)) void *before_lookup(void *handle, const char *name,
                                                     const void *caller) {
    if (handle != RTLD_DEFAULT && handle != RTLD_NEXT) {
        notice(strncmp(name, "cl", 2) == 0);
    }
    nbp_lookup_filter *filter = is_started ? lookup_filter : NULL;
    const char *prefix = filtered_prefix;
    if (!filter || handle == RTLD_NEXT || strncmp(name, prefix, strlen(prefix)) != 0) {
        return NULL;
    }
    void *function = dlsym(handle, name);
    return function ? filter(name, function, caller) : NULL;
}

TAIL_CALLER static void *watched_dlsym(void *handle, const char *name) {
    void *hook = before_lookup(handle, name, __builtin_return_address(0));
    if (hook) {
        return hook;
    }
    TAIL_CALL return dlsym(handle, name);
}

/* A process can have several loaders: wheels bring their own. */
static platforms_function *loaders[4];

#define WATCHED_LOADER(index)                                                                      \
    static int32_t watched_loader_##index(uint32_t room, void **platforms, uint32_t *count) {      \
        int32_t status = loaders[index](room, platforms, count);                                   \
        notice(true);                                                                              \
        return status;                                                                             \
    }
WATCHED_LOADER(0)
WATCHED_LOADER(1)
WATCHED_LOADER(2)
WATCHED_LOADER(3)

static void *loader_hook(platforms_function *loader) {
    static platforms_function *const hooks[] = {watched_loader_0, watched_loader_1,
                                                watched_loader_2, watched_loader_3};
    for (size_t at = 0; at < NBP_COUNT(hooks); at++) {
        if (!loaders[at]) {
            loaders[at] = loader;
        }
        if (loaders[at] == loader || hooks[at] == loader) {
            return hooks[at];
        }
    }
    return NULL;
}

static const char *const watched_names[] = {"dlsym", "clGetPlatformIDs", NULL};

/* Where dlsym is not the one that we would call, another tool has hooked it. */
static void *choose_hook(size_t index, void *target) {
    return index ? loader_hook(target) : target == (void *)dlsym ? (void *)watched_dlsym : NULL;
}

static struct {
    pthread_mutex_t lock;
    void (*on_load)(void);
    void (*update)(bool is_on);
    atomic_bool is_due;
    nbp_redirects redirects;
} watch = {.lock = PTHREAD_MUTEX_INITIALIZER,
           .redirects = {.names = watched_names, .choose = choose_hook}};

/* Never waits for the lock: this thread may be in a constructor, holding the loader's lock that the
 * holder of ours needs, or be that holder itself. The holder looks again before it leaves. */
static void notice(bool always) {
    int saved_errno = errno;
    static _Thread_local bool is_inside;
    if (!is_inside) {
        is_inside = true;
        watch.is_due = true;
        while (watch.is_due && pthread_mutex_trylock(&watch.lock) == 0) {
            watch.is_due = false;
            if ((watch.on_load || watch.update) &&
                (nbp_redirects_set(&watch.redirects, true) || always)) {
                if (watch.update) {
                    watch.update(true);
                }
                if (watch.on_load) {
                    watch.on_load();
                }
            }
            pthread_mutex_unlock(&watch.lock);
            always = true;
        }
        is_inside = false;
    }
    errno = saved_errno;
}

static void set_watcher(void (*on_load)(void)) {
    pthread_mutex_lock(&watch.lock);
    watch.on_load = on_load;
    is_started = on_load;
    if (nbp_redirects_set(&watch.redirects, on_load || watch.update) && watch.update) {
        watch.update(true);
    }
    if (on_load) {
        on_load();
    }
    pthread_mutex_unlock(&watch.lock);
}

void nbp_load_watch_start(void (*on_load)(void)) {
    set_watcher(on_load);
}

void nbp_load_watch_stop(void) {
    set_watcher(NULL);
}

void nbp_load_watch_join(void (*update)(bool is_on)) {
    pthread_mutex_lock(&watch.lock);
    watch.update = update;
    if (nbp_redirects_set(&watch.redirects, true) && watch.on_load) {
        watch.on_load();
    }
    update(true);
    pthread_mutex_unlock(&watch.lock);
}

void nbp_load_watch_leave(void) {
    pthread_mutex_lock(&watch.lock);
    watch.update(false);
    watch.update = NULL;
    if (!watch.on_load) {
        nbp_redirects_set(&watch.redirects, false);
    }
    pthread_mutex_unlock(&watch.lock);
}

void nbp_load_watch_notice(void) {
    notice(true);
}

void nbp_load_watch_filter(const char *prefix, nbp_lookup_filter *filter) {
    filtered_prefix = prefix;
    lookup_filter = filter;
}

void nbp_load_watch_abandon(void) {
    watch.on_load = NULL;
    watch.update = NULL;
    watch.lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}
