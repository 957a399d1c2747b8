/* Preloaded into `up` and its children: kills them all just before the KILL_AT-th change to a folder.
   With PLAIN_FS set, the file system has no atomic exchange, hard links or locks, as some on clusters. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void count(const char *path) {
    if (!strstr(path, "/.venv/")) return;
    int counter = open(getenv("KILL_COUNTER"), O_WRONLY | O_APPEND);
    if (write(counter, ".", 1) == 1 && lseek(counter, 0, SEEK_CUR) == atol(getenv("KILL_AT"))) kill(0, SIGKILL);
    close(counter);
}

static int in_environment(int file) {
    char link[32], path[4096] = "";
    sprintf(link, "/proc/self/fd/%d", file);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/.venv/");
}

#define WRAP(name, parameters, arguments, path, lacking)              \
    int name parameters {                                             \
        if (lacking && getenv("PLAIN_FS")) return errno = lacking, -1; \
        count(path);                                                  \
        return ((int(*) parameters)dlsym(RTLD_NEXT, #name))arguments; \
    }

typedef const char *text;
WRAP(rename, (text from, text to), (from, to), to, 0)
WRAP(renameat2, (int a, text from, int b, text to, unsigned flags), (a, from, b, to, flags), to, (flags ? EINVAL : 0))
WRAP(link, (text from, text to), (from, to), to, EPERM)
WRAP(linkat, (int a, text from, int b, text to, int flags), (a, from, b, to, flags), to, EPERM)
WRAP(symlink, (text from, text to), (from, to), to, 0)
WRAP(unlink, (text path), (path), path, 0)
WRAP(rmdir, (text path), (path), path, 0)
WRAP(mkdir, (text path, unsigned mode), (path, mode), path, 0)
WRAP(flock, (int file, int how), (file, how), "", (in_environment(file) ? ENOLCK : 0))
