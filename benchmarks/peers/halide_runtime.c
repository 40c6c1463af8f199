/* The least that Halide's code needs from a runtime: one thread, and a heap that costs a few instructions. */

/* The start of halide_buffer_t. Every size is fixed at compile time, so only `host` is read. */
typedef struct {
    unsigned long long device;
    void *device_interface;
    char *host;
    unsigned long long rest[4];
} buffer;

static char *heap;

void *halide_malloc(void *context, __SIZE_TYPE__ size) {
    char *block = heap + 256;
    heap = block + (size + 383) / 128 * 128;
    ((char **)block)[-1] = heap;
    return block;
}

void halide_free(void *context, char *block) {
    if (((char **)block)[-1] == heap) heap = block - 256;
}

int halide_do_par_for(void *context, int (*task)(void *, int, void *), int first, int count, void *closure) {
    for (int i = first; i < first + count; i++) task(context, i, closure);
    return 0;
}

/* The harness's own memcpy moves a byte at a time, which would be unfair to Halide. */
#ifdef __hexagon__
typedef char chunk __attribute__((vector_size(128), aligned(1)));
#else
typedef char chunk __attribute__((vector_size(32), aligned(1)));
#endif

void *memcpy(void *to, const void *from, __SIZE_TYPE__ size) {
    __SIZE_TYPE__ done = 0;
    for (; done + sizeof(chunk) <= size; done += sizeof(chunk)) *(chunk *)(to + done) = *(const chunk *)(from + done);
    for (; done < size; done++) *(char *)(to + done) = *(const char *)(from + done);
    return to;
}

void *__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *, const void *, __SIZE_TYPE__)
    __attribute__((alias("memcpy")));

int qurt_hvx_lock(int mode) { return 0; }
int qurt_hvx_unlock(void) { return 0; }
int kernel_pack(void *packed) { return 0; }

/* Halide's Hexagon objects carry helpers that nothing calls. These let them link. */
#ifdef __hexagon__
#define UNUSED(name) void name(void) { __builtin_trap(); }
UNUSED(malloc) UNUSED(free) UNUSED(HAP_request_VTCM) UNUSED(HAP_release_VTCM)
UNUSED(halide_error) UNUSED(halide_string_to_string) UNUSED(halide_msan_annotate_memory_is_initialized)
#endif
