/* What the libraries share. Their functions are written without the Rust table, so that the two can
 * disagree. Each notes its arguments and gives a fixed answer. All state belongs to the calling thread. */

#pragma once

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef void *handle;
typedef void (*callback)(void *);

static _Thread_local char last_call[256];
static _Thread_local int code;
static _Thread_local int writes_nothing;
static _Thread_local int status = 1;
static _Thread_local char message[8192];
static _Thread_local char handed_out[sizeof message];

/* The tests' controls. */
const char *fake_last_call(void) { return last_call; }
void fake_answer(int new_code, int new_status, int new_writes_nothing) {
    code = new_code;
    status = new_status;
    writes_nothing = new_writes_nothing;
    last_call[0] = 0;
}
void fake_set_message(const char *text) { snprintf(message, sizeof message, "%s", text); }
uint64_t fake_thread(void) { return (uint64_t)pthread_self(); }

__attribute__((format(printf, 2, 3))) static int note(const char *function, const char *format, ...) {
    char arguments[192];
    va_list list;
    va_start(list, format);
    vsnprintf(arguments, sizeof arguments, format, list);
    va_end(list);
    snprintf(last_call, sizeof last_call, "%s(%s)", function, arguments);
    if (getenv("FAKE_CANN_TRACE")) fprintf(stderr, "%s\n", last_call);
    if (getenv("FAKE_CANN_NO_DRIVER")) {
        fake_set_message("the driver is not loaded");
        return 507899;
    }
    return code;
}

#define NOTE(...) note(__func__, __VA_ARGS__)
#define NOTE_NOTHING() NOTE("%s", "")
#define GIVE(output, value) do { if (!writes_nothing) *(output) = (value); } while (0)
#define P "%#" PRIxPTR
#define AT(pointer) ((uintptr_t)(pointer))
/* For a function that fails by returning NULL. */
#define OBJECT(address, failed) ((failed) ? NULL : (handle)(address))
