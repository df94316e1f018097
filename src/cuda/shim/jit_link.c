// Has nvJitLink keep line information, with which a cubin holds its PTX. Numba has no setting for that.

#define _GNU_SOURCE
#include "shim.h"

#include <dlfcn.h>
#include <stdlib.h>

enum { INTERNAL_ERROR = 6 };
typedef int (*create)(void *handle, uint32_t count, const char **options);

static create find_original(void) {
    const char *libraries[] = {"libnvJitLink.so.13", "libnvJitLink.so.12"};
    for (unsigned index = 0; index < sizeof libraries / sizeof *libraries; index++) {
        void *library = dlopen(libraries[index], RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            return (create)dlsym(library, "nvJitLinkCreate");
        }
    }
    return (create)dlsym(RTLD_NEXT, "nvJitLinkCreate");
}

VISIBLE int nvJitLinkCreate(void *handle, uint32_t count, const char **options) {
    create original = find_original();
    const char **more = original ? (const char **)calloc(count + 1, sizeof *more) : NULL;
    if (!more) {
        return INTERNAL_ERROR;
    }
    for (uint32_t index = 0; index < count; index++) {
        more[index] = options[index];
    }
    more[count] = "-lineinfo";
    int status = original(handle, count + 1, more);
    free((void *)more);
    return status;
}
