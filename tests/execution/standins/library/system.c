/* As much of the SDK's libraries as the harness may use, on Linux system calls. A FILE is a descriptor. */
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>

int main(int argc, char **argv);
int vector_bytes;
static unsigned packet_cycles;

static long system_call(long number, long a, long b, long c, long d, long e) {
    register long r0 __asm__("r0") = a, r1 __asm__("r1") = b, r2 __asm__("r2") = c, r3 __asm__("r3") = d;
    register long r4 __asm__("r4") = e, r5 __asm__("r5") = 0, r6 __asm__("r6") = number;
    __asm__ volatile("trap0(#1)" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6) : "memory");
    return r0;
}

__asm__(".text\n.globl _start\n_start: { r0 = r29; jump start }");

void start(long *stack) {
    char **argv = (char **)stack + 1;
    for (char **entry = argv + *stack + 1; *entry; entry++)
        if (!__builtin_memcmp(*entry, "PACKET=", 7)) packet_cycles = (*entry)[7] - '0';
    int status = main(*stack, argv);
    system_call(94, vector_bytes ? 99 : status, 0, 0, 0, 0);
}

int memcmp(const void *a, const void *b, size_t size) {
    for (const char *x = a, *y = b; size--; x++, y++)
        if (*x != *y) return 1;
    return 0;
}

FILE *fopen(const char *name, const char *mode) {
    long descriptor = system_call(56, -100, (long)name, *mode == 'w' ? 01101 : 0, 0600, 0);
    return descriptor < 0 ? NULL : (FILE *)descriptor;
}

size_t fread(void *data, size_t size, size_t count, FILE *file) {
    return system_call(63, (long)file, (long)data, size * count, 0, 0);
}

size_t fwrite(const void *data, size_t size, size_t count, FILE *file) {
    return system_call(64, (long)file, (long)data, size * count, 0, 0);
}

/* One number of up to two digits, as %x or %d. */
int fprintf(FILE *file, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    unsigned n = va_arg(rest, unsigned);
    for (; *format; format++) {
        char hex[] = {'0' + n / 16, '0' + n % 16}, decimal[] = {'0' + n / 10, '0' + n % 10};
        *format == '%' ? fwrite(*++format == 'x' ? hex : decimal, 1, 2, file) : fwrite(format, 1, 1, file);
    }
    va_end(rest);
    return 0;
}

int fflush(FILE *file) { return 0; }
int fclose(FILE *file) { return system_call(57, (long)file, 0, 0, 0, 0); }
void *malloc(size_t size) { return (char *)system_call(222, 0, size + 8, 3, 0x22, -1) + 8; }
void free(void *memory) {}

static unsigned packets(void) {
    register unsigned r0 __asm__("r0");
    assert(vector_bytes == __HVX_LENGTH__);
    __asm__ volatile(".word 0x6a14c000" : "=r"(r0));
    return r0;
}

#ifdef SIMULATOR
unsigned long long hexagon_sim_read_pcycles(void) { return (unsigned long long)packets() * packet_cycles; }
#else
/* A v68 that runs 512 packets a microsecond. */
unsigned long long HAP_perf_get_time_us(void) { return packets() / 512; }
int qurt_sysenv_get_arch_version(unsigned *version) { return *version = 0x8d68, 0; }
int qurt_hvx_lock(int wide) { return vector_bytes = wide ? 128 : 64, 0; }
int qurt_hvx_unlock(void) { return vector_bytes = 0; }
#endif
