/* What the hook's files share. CUPTI's few types are restated here, so that building needs only libc's headers. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <link.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { DOMAIN_DRIVER = 1, DOMAIN_RESOURCE = 3, DOMAIN_STATE = 6 };
enum { CONTEXT_CREATED = 1, FATAL_ERROR = 1, API_EXIT = 1, SUBSCRIBER_EXISTS = 39 };

/* The first fields of CUpti_CallbackData. */
struct call { int site; const char *name; const void *arguments; const int *status; };
/* The first arguments of cuLaunchKernel and cuLaunchCooperativeKernel, and those of cuGraphLaunch. */
struct kernel_launch { void *function; unsigned shape[7]; void *stream; };
struct graph_launch { void *graph; void *stream; };
/* The first fields of CUlaunchConfig, which cuLaunchKernelEx takes. */
struct launch_config { unsigned shape[7]; void *stream; };

typedef void Callback(void *user, int domain, uint32_t id, const void *data);

/* The CUPTI that this process has loaded or would load itself, or NULL. */
void *open_cupti(void);

/* From now on, whoever calls `name` of `cupti` reaches `replacement`, as far as the system lets that be arranged. */
void redirect(void *cupti, const char *name, void *replacement);
