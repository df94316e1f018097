// What the stand-ins for CUDA's libraries share. They know nothing of what a call means.

#include <stdint.h>

#define VISIBLE __attribute__((visibility("default")))

// The most that any call takes. One with fewer passes on whatever else is in registers and on the stack.
enum { WORDS = 14 };
typedef uint64_t word;

// `runtime` is the major version of the runtime that was called, or 0 for the driver.
VISIBLE word warpsim_call(const char *name, word runtime, const word words[WORDS]);

// The driver's export of this name, or null.
void *warpsim_export(const char *name);

// Each library defines this, to add its version.
word forward(const char *name, const word words[WORDS]);

#define EXPORT(name)                                                                             \
    VISIBLE word name(word a, word b, word c, word d, word e, word f, word g, word h, word i,    \
                      word j, word k, word l, word m, word n) {                                  \
        const word words[WORDS] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n};                    \
        return forward(#name, words);                                                            \
    }
