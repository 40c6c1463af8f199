#include <stddef.h>
typedef struct FILE FILE;
FILE *fopen(const char *name, const char *mode);
size_t fread(void *data, size_t size, size_t count, FILE *file);
size_t fwrite(const void *data, size_t size, size_t count, FILE *file);
int fprintf(FILE *file, const char *format, ...) __attribute__((format(printf, 2, 3)));
int fflush(FILE *file);
int fclose(FILE *file);
