/* The kernel keeps SIGURG to wake its main thread after an interrupt: see kernel/python/reminder.c.
 *
 * Any C handler without SA_RESTART does that as well, so --native may borrow the signal. It knows
 * the kernel's Python handler by this name. */
#ifndef NBP_BASE_REMINDER_H
#define NBP_BASE_REMINDER_H

#define NBP_REMINDER_NAME "stop_reminder"

#endif
