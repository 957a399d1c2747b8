/* Tells `ongpu run` whether this process launches a kernel. The driver loads it through CUDA_INJECTION64_PATH.
 *
 * CUPTI takes one subscriber, so the hook leaves at the first launch, or as soon as a profiler asks for the place.
 * It starts no thread, keeps no descriptor and prints nothing.
 */
#include "hook.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PER_THREAD_STREAM ((void *)2)

enum stream_place { NO_STREAM, IN_KERNEL_LAUNCH, IN_CONFIG, IN_GRAPH_LAUNCH };

static const struct launch { uint32_t id; const char *name; enum stream_place place; } launches[] = {
    {115, "cuLaunch", NO_STREAM},
    {116, "cuLaunchGrid", NO_STREAM},
    {117, "cuLaunchGridAsync", NO_STREAM},
    {307, "cuLaunchKernel", IN_KERNEL_LAUNCH},
    {442, "cuLaunchKernel_ptsz", IN_KERNEL_LAUNCH},
    {477, "cuLaunchCooperativeKernel", IN_KERNEL_LAUNCH},
    {478, "cuLaunchCooperativeKernel_ptsz", IN_KERNEL_LAUNCH},
    {480, "cuLaunchCooperativeKernelMultiDevice", NO_STREAM},
    {514, "cuGraphLaunch", IN_GRAPH_LAUNCH},
    {515, "cuGraphLaunch_ptsz", IN_GRAPH_LAUNCH},
    {652, "cuLaunchKernelEx", IN_CONFIG},
    {653, "cuLaunchKernelEx_ptsz", IN_CONFIG},
};

static int (*subscribe)(void **subscriber, Callback *callback, void *user);
static int (*subscribe_v2)(void **subscriber, Callback *callback, void *user, void *options);
static int (*enable)(uint32_t on, void *subscriber, int domain, uint32_t id);
static int (*unsubscribe)(void *subscriber);
static int (*finalize)(void);
static int (*is_capturing)(void *stream, int *capturing);
static void *subscription;
static int has_left;
static char *channels; /* One folder for each `ongpu run` above this process. Copied, as a job may clear its variables. */

/* A note is an empty folder: making one needs no descriptor, waits for no reader and raises no signal. */
static void note(const char *event) {
    int saved = errno;
    for (const char *folder = channels; *folder; folder += strspn(folder, ":")) {
        char path[PATH_MAX];
        int length = (int)strcspn(folder, ":");
        if (length && snprintf(path, sizeof path, "%.*s/%d.%s", length, folder, (int)getpid(), event) < PATH_MAX)
            mkdir(path, 0700);
        folder += length;
    }
    errno = saved;
}

/* The driver goes on reporting a call to CUPTI until that call is disabled by its number, subscriber or not.
 * cuptiFinalize would save a little more, but it waits for running kernels and can crash other threads. */
static void leave(const char *why) {
    void *mine = __atomic_exchange_n(&subscription, NULL, __ATOMIC_SEQ_CST);
    if (!mine) return;
    note(why);
    for (size_t i = 0; i < COUNT(launches); i++) enable(0, mine, DOMAIN_DRIVER, launches[i].id);
    enable(0, mine, DOMAIN_RESOURCE, CONTEXT_CREATED);
    enable(0, mine, DOMAIN_STATE, FATAL_ERROR);
    unsubscribe(mine);
    __atomic_store_n(&has_left, 1, __ATOMIC_SEQ_CST);
}

/* Another thread may be in the middle of leaving. The wait has an end, since after a fork that thread is gone. */
static void make_way(void) {
    leave("profiler");
    for (int waits = 0; waits < 1000 && !__atomic_load_n(&has_left, __ATOMIC_SEQ_CST); waits++) usleep(1000);
}

static int subscribe_in_our_place(void **subscriber, Callback *callback, void *user) {
    make_way();
    return subscribe(subscriber, callback, user);
}

static int subscribe_v2_in_our_place(void **subscriber, Callback *callback, void *user, void *options) {
    make_way();
    return subscribe_v2(subscriber, callback, user, options);
}

static int finalize_without_us(void) {
    make_way();
    return finalize();
}

static void *stream_of(enum stream_place place, const void *arguments) {
    if (place == IN_CONFIG) return (*(const struct launch_config *const *)arguments)->stream;
    if (place == IN_GRAPH_LAUNCH) return ((const struct graph_launch *)arguments)->stream;
    return ((const struct kernel_launch *)arguments)->stream;
}

/* A launch into a stream that is being captured only adds a node to a graph. */
static int was_captured(const struct launch *launch, const void *arguments) {
    if (launch->place == NO_STREAM || !is_capturing || !arguments) return 0;
    void *stream = stream_of(launch->place, arguments);
    if (!stream && strstr(launch->name, "_ptsz")) stream = PER_THREAD_STREAM;
    int capturing = 0;
    return stream && !is_capturing(stream, &capturing) && capturing; /* The legacy stream cannot be captured. */
}

static void on_event(void *user, int domain, uint32_t id, const void *data) {
    const struct call *call = data;
    (void)user;
    if (domain == DOMAIN_RESOURCE) note("context");
    if (domain == DOMAIN_STATE) note("refused");
    if (domain != DOMAIN_DRIVER || call->site != API_EXIT || (call->status && *call->status)) return;
    for (size_t i = 0; i < COUNT(launches); i++)
        if (launches[i].id == id && !was_captured(&launches[i], call->arguments)) leave("launched");
}

/* Hearing of a context shows that this CUPTI works with this driver, so that silence means no launch. */
static void enable_events(void *driver) {
    enable(1, subscription, DOMAIN_RESOURCE, CONTEXT_CREATED);
    enable(1, subscription, DOMAIN_STATE, FATAL_ERROR);
    for (size_t i = 0; i < COUNT(launches); i++)
        if (enable(1, subscription, DOMAIN_DRIVER, launches[i].id) && dlsym(driver, launches[i].name)) note("outdated");
}

static void watch(void) {
    void *cupti = open_cupti(), *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), *mine = NULL;
    if (!cupti) return note("no-cupti");
    subscribe = dlsym(cupti, "cuptiSubscribe");
    subscribe_v2 = dlsym(cupti, "cuptiSubscribe_v2");
    enable = dlsym(cupti, "cuptiEnableCallback");
    unsubscribe = dlsym(cupti, "cuptiUnsubscribe");
    finalize = dlsym(cupti, "cuptiFinalize");
    is_capturing = dlsym(driver, "cuStreamIsCapturing");
    if (!subscribe || !enable || !unsubscribe) return note("refused");

    int status = subscribe(&mine, on_event, NULL);
    if (status) return note(status == SUBSCRIBER_EXISTS ? "profiler" : "refused");
    subscription = mine;
    enable_events(driver);
    note("watching");
    redirect(cupti, "cuptiSubscribe", subscribe_in_our_place);
    if (subscribe_v2) redirect(cupti, "cuptiSubscribe_v2", subscribe_v2_in_our_place);
    if (finalize) redirect(cupti, "cuptiFinalize", finalize_without_us);
}

__attribute__((visibility("default"))) int InitializeInjection(void) {
    const char *folders = getenv("ONGPU_WITNESS");
    int saved = errno;
    if (folders && !channels && (channels = strdup(folders))) watch();
    dlerror(); /* The job must not find our failed look-ups there. */
    errno = saved;
    return 1;
}
