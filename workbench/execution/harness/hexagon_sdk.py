"""The C that gives the harness a system under the Hexagon SDK, whose programs are not Linux programs.

`main(job, reply, status)` takes three file names. Launchers' exit statuses cannot be trusted, so the status file says
how far it came: `version 66` once it has started, and `status 0` once it has finished.
"""

import re

from workbench.execution.harness.job import PAGE

_SIMULATOR = """
#include <assert.h>
#include <hexagon_sim_timer.h>
#include <hexagon_standalone.h>

long long system_clock(int clock) { return hexagon_sim_read_pcycles(); }
static unsigned version(void) { return VERSION; }
static void release_vectors(void) { SIM_RELEASE_HVX; }

static int acquire_vectors(void) {
    SIM_ACQUIRE_HVX;
    if (__HVX_LENGTH__ == 128) {
        SIM_SET_HVX_DOUBLE_MODE;
    } else {
        SIM_CLEAR_HVX_DOUBLE_MODE;
    }
    return 0;
}
"""

# Declared here because the folders of their headers differ between SDK releases.
_COMPUTE_DSP = """
unsigned long long HAP_perf_get_time_us(void);
int qurt_sysenv_get_arch_version(unsigned *version);
int qurt_hvx_lock(int wide);
int qurt_hvx_unlock(void);

long long system_clock(int clock) { return HAP_perf_get_time_us() * 1000; }
static void release_vectors(void) { qurt_hvx_unlock(); }
static int acquire_vectors(void) { return qurt_hvx_lock(__HVX_LENGTH__ == 128); }

static unsigned version(void) {
    unsigned revision = 0;
    qurt_sysenv_get_arch_version(&revision);
    return revision & 0xff;
}
"""

_HEADERS = """
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
"""

_MAIN = """
static FILE *job, *reply;
static void *memory;

int harness_main(void);
int system_read(void *data, int size) { return fread(data, 1, size, job); }
int system_protect(void *start, long long size, int access) { return 0; }
int system_pin(int core) { return 0; }
void system_alarm(int seconds) {}

int system_write(void *data, int size) {
    int written = fwrite(data, 1, size, reply);
    fflush(reply); /* After a crash, the length of the reply says where it happened. */
    return written;
}

void *system_map(long long size) {
    memory = size < INT32_MAX - PAGE ? malloc(size + PAGE) : NULL;
    return memory ? (void *)(((uintptr_t)memory + PAGE - 1) & -PAGE) : NULL;
}

int main(int argc, char **argv) {
    FILE *status = argc == 4 ? fopen(argv[3], "w") : NULL;
    if (!status || !(job = fopen(argv[1], "rb")) || !(reply = fopen(argv[2], "wb")) || acquire_vectors()) return 1;
    fprintf(status, "version %x\\n", version());
    fflush(status);
    int result = harness_main();
    release_vectors();
    free(memory);
    fclose(job);
    fclose(reply);
    fprintf(status, "status %d\\n", result);
    fclose(status);
    return result;
}
"""


def main_source(version: int, simulated: bool) -> str:
    constants = f"#define PAGE {PAGE}\n#define VERSION 0x{version}\n"
    return _HEADERS + constants + (_SIMULATOR if simulated else _COMPUTE_DSP) + _MAIN


def read_status(text: bytes) -> tuple[int | None, int | None]:
    """The processor's version if `main` started, and the harness's status if it finished."""
    version, status = (re.search(rb"^%s (\d+)$" % key, text, re.M) for key in (b"version", b"status"))
    return int(version[1]) if version else None, int(status[1]) if status else None
