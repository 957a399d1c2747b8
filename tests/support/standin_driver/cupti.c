/* A libcupti for launching.c: one subscriber at a time. STANDIN_CUPTI is "refuses", "old", "slow" or "deaf". */
#include "common.h"

extern void (*standin_listener)(int domain, unsigned id, const void *data);
static void (*callback)(void *user, int domain, unsigned id, const void *data);
static char enabled[8][1024];

static void pass_on(int domain, unsigned id, const void *data) {
    if (callback && enabled[domain][id]) callback(NULL, domain, id, data);
}

int cuptiSubscribe(void **subscriber, void *function, void *user) {
    if (is("STANDIN_CUPTI", "refuses")) return 15;
    if (callback) return 39;
    *subscriber = callback = function;
    if (!is("STANDIN_CUPTI", "deaf")) standin_listener = pass_on;
    return 0;
}

int cuptiEnableCallback(unsigned on, void *subscriber, int domain, unsigned id) {
    if (is("STANDIN_CUPTI", "old") && id > 600) return 1;
    enabled[domain][id] = on;
    return 0;
}

/* As with the real one, the driver's reports stay enabled. */
int cuptiUnsubscribe(void *subscriber) {
    if (is("STANDIN_CUPTI", "slow")) usleep(200000);
    callback = NULL;
    return 0;
}

int cuptiFinalize(void) { return cuptiUnsubscribe(NULL); }
int standin_is_subscribed(void) { return callback != NULL; }
int standin_has_enabled(void) { return memchr(enabled, 1, sizeof enabled) != NULL; }
