extern int vector_bytes;
#define SIM_ACQUIRE_HVX assert(!vector_bytes), vector_bytes = 64
#define SIM_SET_HVX_DOUBLE_MODE assert(vector_bytes), vector_bytes = 128
#define SIM_CLEAR_HVX_DOUBLE_MODE assert(vector_bytes), vector_bytes = 64
#define SIM_RELEASE_HVX vector_bytes = 0
