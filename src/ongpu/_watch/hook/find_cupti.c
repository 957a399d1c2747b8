/* Choosing a CUPTI. The loader hands a loaded library to everyone who asks for its name later, so the copy that the job
 * would load itself must come first. */
#include "hook.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum { NEWEST_CUDA = 15, OLDEST_CUDA = 11 }; /* Older copies are found by the full names that ongpu passes. */

struct places { char loaded[PATH_MAX], site[PATH_MAX], runtime[PATH_MAX]; };

static void keep_first(char *place, const char *path, const char *end) {
    if (!*place) snprintf(place, PATH_MAX, "%.*s", (int)(end - path), path);
}

static int look_at(struct dl_phdr_info *object, size_t size, void *found) {
    struct places *places = found;
    const char *path = object->dlpi_name, *file = path ? strrchr(path, '/') : NULL;
    (void)size;
    if (!file) return 0;
    const char *site = strstr(path, "-packages/");
    if (strstr(file, "/libcupti.so") || strstr(file, "/libcupti-")) keep_first(places->loaded, path, strchr(path, 0));
    if (strstr(file, "/libcudart.so")) keep_first(places->runtime, path, file);
    if (site) keep_first(places->site, path, strchr(site, '/'));
    return 0;
}

static void *open_path(const char *path) { return *path ? dlopen(path, RTLD_LAZY | RTLD_LOCAL) : NULL; }

static void *open_in(const char *folder, const char *within, int cuda) {
    char path[PATH_MAX];
    if (!*folder || snprintf(path, sizeof path, "%s%s/libcupti.so.%d", folder, within, cuda) >= PATH_MAX) return NULL;
    return open_path(path);
}

/* Among the wheels of the Python that is running, or beside the CUDA runtime that is loaded. */
static void *open_nearby(const struct places *places) {
    void *cupti = NULL;
    for (int cuda = NEWEST_CUDA; !cupti && cuda >= OLDEST_CUDA; cuda--) {
        char wheel[32];
        snprintf(wheel, sizeof wheel, "/nvidia/cu%d/lib", cuda);
        cupti = open_in(places->site, wheel, cuda);
        if (!cupti) cupti = open_in(places->site, "/nvidia/cuda_cupti/lib", cuda);
    }
    for (int cuda = NEWEST_CUDA; !cupti && cuda >= OLDEST_CUDA; cuda--) cupti = open_in(places->runtime, "", cuda);
    return cupti;
}

static void *open_listed(const char *list) {
    char *paths = list ? strdup(list) : NULL, *rest = paths, *path;
    void *cupti = NULL;
    while (!cupti && (path = strsep(&rest, ":"))) cupti = open_path(path);
    free(paths);
    return cupti;
}

void *open_cupti(void) {
    struct places *places = calloc(1, sizeof *places); /* Too large for the stacks that some runtimes give. */
    if (!places) return NULL;
    dl_iterate_phdr(look_at, places);
    void *cupti = *places->loaded ? open_path(places->loaded) : open_nearby(places);
    if (!cupti && !*places->loaded) cupti = open_listed(getenv("ONGPU_CUPTI"));
    free(places);
    return cupti;
}
