// libcudart. These calls pass large structs by value, which each processor does in its own way.

#include "shim.h"

struct extent {
    word width, height, depth;
};
struct pitched {
    word address, pitch, width, height;
};
struct channels {
    int bits[4], kind;
};

word forward(const char *name, const word words[WORDS]) {
    return warpsim_call(name, RUNTIME, words);
}

VISIBLE struct channels cudaCreateChannelDesc(int x, int y, int z, int w, int kind) {
    return (struct channels){{x, y, z, w}, kind};
}

VISIBLE word cudaMalloc3D(word pitched, struct extent extent) {
    return forward(__func__, (word[WORDS]){pitched, (word)&extent});
}

VISIBLE word cudaMalloc3DArray(word array, word channels, struct extent extent, word flags) {
    return forward(__func__, (word[WORDS]){array, channels, (word)&extent, flags});
}

#define MEMSET_3D(name)                                                                 \
    VISIBLE word name(struct pitched pitched, word value, struct extent extent) {       \
        return forward(#name, (word[WORDS]){(word)&pitched, value, (word)&extent});     \
    }
MEMSET_3D(cudaMemset3D)
MEMSET_3D(cudaMemset3D_ptds)
MEMSET_3D(cudaMemset3DAsync)
MEMSET_3D(cudaMemset3DAsync_ptsz)
