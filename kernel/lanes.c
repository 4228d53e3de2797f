#include "kernel/lanes.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernel/wake.h"

struct nbp_lane {
    nbp_lanes *lanes; /* whose lock guards all of this */
    nbp_lane *next;
    char name[NBP_ID_CAPACITY];
    bool is_subshell, claimed, closed, muted;
    int wake;
    nbp_message *first, *last;
};

static nbp_lane *find(const nbp_lanes *lanes, const char *name) {
    nbp_lane *lane = lanes->first;
    while (lane && strcmp(lane->name, name) != 0) {
        lane = lane->next;
    }
    return lane;
}

static bool is_comm(const nbp_message *message) {
    return nbp_message_is(message, "comm_msg") || nbp_message_is(message, "comm_open") ||
           nbp_message_is(message, "comm_close");
}

static void close_lane(nbp_lane *lane) {
    lane->closed = true;
    nbp_wake_set(lane->wake);
}

static void forget_waiting(nbp_lane *lane) {
    for (nbp_message *request; (request = lane->first);) {
        lane->first = request->next;
        nbp_message_release(&request);
    }
}

bool nbp_lanes_add(nbp_lanes *lanes, const char *name, bool is_subshell, nbp_error *error) {
    nbp_lane *lane = calloc(1, sizeof *lane);
    if (!lane) {
        return nbp_fail_memory(error);
    }
    *lane = (nbp_lane){.lanes = lanes, .is_subshell = is_subshell};
    snprintf(lane->name, sizeof lane->name, "%s", name);
    pthread_mutex_lock(&lanes->lock);
    int subshell_count = is_subshell;
    nbp_lane **end = &lanes->first;
    for (; *end; end = &(*end)->next) {
        subshell_count += (*end)->is_subshell && !(*end)->closed;
    }
    bool added =
        subshell_count <= NBP_MAX_SUBSHELLS
            ? (lane->wake = nbp_wake_new(error)) >= 0
            : nbp_fail(error, NBP_ERROR_VALUE, "there are already %d subshells", NBP_MAX_SUBSHELLS);
    if (added) {
        *end = lane;
    } else {
        free(lane);
    }
    pthread_mutex_unlock(&lanes->lock);
    return added;
}

bool nbp_lanes_post(nbp_lanes *lanes, const char *name, bool is_subshell, nbp_message *request) {
    pthread_mutex_lock(&lanes->lock);
    nbp_lane *lane = find(lanes, name);
    bool open = lane && !lane->closed && lane->is_subshell == is_subshell;
    if (open && lane->first) {
        lane->last = lane->last->next = nbp_message_keep(request);
        if (lane->muted && is_comm(request)) {
            nbp_wake_set(lane->wake);
        }
    } else if (open) {
        lane->first = lane->last = nbp_message_keep(request);
        nbp_wake_set(lane->wake);
    }
    pthread_mutex_unlock(&lanes->lock);
    return open;
}

bool nbp_lanes_close_subshell(nbp_lanes *lanes, const char *name) {
    pthread_mutex_lock(&lanes->lock);
    nbp_lane *lane = find(lanes, name);
    bool open = lane && !lane->closed && lane->is_subshell;
    if (open) {
        close_lane(lane);
    }
    pthread_mutex_unlock(&lanes->lock);
    return open;
}

void nbp_lanes_list_subshells(nbp_lanes *lanes, nbp_text *json) {
    const char *separator = "";
    nbp_text_add(json, "[");
    pthread_mutex_lock(&lanes->lock);
    for (const nbp_lane *lane = lanes->first; lane; lane = lane->next) {
        if (lane->is_subshell && !lane->closed) {
            nbp_text_format(json, "%s\"%s\"", separator, lane->name);
            separator = ",";
        }
    }
    pthread_mutex_unlock(&lanes->lock);
    nbp_text_add(json, "]");
}

void nbp_lanes_close_all(nbp_lanes *lanes) {
    pthread_mutex_lock(&lanes->lock);
    for (nbp_lane *lane = lanes->first; lane; lane = lane->next) {
        for (nbp_message *request = lane->first; request; request = request->next) {
            request->aborted = true;
        }
        close_lane(lane);
    }
    pthread_mutex_unlock(&lanes->lock);
}

nbp_lane *nbp_lanes_claim(nbp_lanes *lanes) {
    pthread_mutex_lock(&lanes->lock);
    nbp_lane *lane = lanes->first;
    while (lane && lane->claimed) {
        lane = lane->next;
    }
    if (lane) {
        lane->claimed = true;
    }
    pthread_mutex_unlock(&lanes->lock);
    return lane;
}

void nbp_lane_destroy(nbp_lane **lane) {
    if (*lane) {
        nbp_lanes *lanes = (*lane)->lanes;
        pthread_mutex_lock(&lanes->lock);
        nbp_lane **link = &lanes->first;
        while (*link != *lane) {
            link = &(*link)->next;
        }
        *link = (*lane)->next;
        pthread_mutex_unlock(&lanes->lock);
        forget_waiting(*lane);
        close((*lane)->wake);
        free(*lane);
        *lane = NULL;
    }
}

int nbp_lane_descriptor(const nbp_lane *lane) {
    return lane->wake;
}

nbp_message *nbp_lane_take(nbp_lane *lane) {
    pthread_mutex_lock(&lane->lanes->lock);
    nbp_message *request = lane->first;
    lane->first = request ? request->next : NULL;
    if (!lane->first && !lane->closed) {
        nbp_wake_clear(lane->wake);
    }
    pthread_mutex_unlock(&lane->lanes->lock);
    return request;
}

nbp_message *nbp_lane_take_comm(nbp_lane *lane, bool mute) {
    pthread_mutex_lock(&lane->lanes->lock);
    nbp_message *before = NULL, *message = lane->first;
    for (; message && (message->aborted || !is_comm(message)); message = message->next) {
        before = message;
    }
    if (message) {
        *(before ? &before->next : &lane->first) = message->next;
        lane->last = message->next ? lane->last : before;
    } else if (mute) {
        lane->muted = true;
        nbp_wake_clear(lane->wake);
    }
    pthread_mutex_unlock(&lane->lanes->lock);
    return message;
}

void nbp_lane_unmute(nbp_lane *lane) {
    pthread_mutex_lock(&lane->lanes->lock);
    if (lane->muted && (lane->first || lane->closed)) {
        nbp_wake_set(lane->wake);
    }
    lane->muted = false;
    pthread_mutex_unlock(&lane->lanes->lock);
}

bool nbp_lane_has_ended(nbp_lane *lane) {
    pthread_mutex_lock(&lane->lanes->lock);
    bool ended = lane->closed && !lane->first;
    pthread_mutex_unlock(&lane->lanes->lock);
    return ended;
}

void nbp_lane_abort_waiting(nbp_lane *lane) {
    pthread_mutex_lock(&lane->lanes->lock);
    for (nbp_message *request = lane->first; request; request = request->next) {
        request->aborted |= nbp_message_is(request, "execute_request");
    }
    pthread_mutex_unlock(&lane->lanes->lock);
}
