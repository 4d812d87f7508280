// A driver with one GPU, for what no real one does on demand. See mock.rs for its macros.
#include <stdlib.h>
#include <string.h>

static int is_busy;

int cuInit(unsigned flags) { return INIT_STATUS; }
int cuDriverGetVersion(int *version) { *version = 13000; return 0; }
int cuGetErrorName(int status, const char **name) { *name = NULL; return 1; }
int cuGetErrorString(int status, const char **text) { *text = NULL; return 1; }
int cuDeviceGetCount(int *count) { *count = 1; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetName(char *name, int length, int device) { strcpy(name, "Mock"); return 0; }
int cuDeviceGetUuid(char *uuid, int device) { memset(uuid, 0x11, 16); return 0; }
int cuDeviceGetUuid_v2(char *uuid, int device) { memset(uuid, IS_MIG ? 0x22 : 0x11, 16); return 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { *bytes = 1 << 20; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) { *value = 8; return 0; }
int cuDevicePrimaryCtxRetain(void **context, int device) { return 0; }
int cuCtxPushCurrent_v2(void *context) { return 0; }
int cuCtxSynchronize(void) { is_busy = 0; return 0; }
int cuMemAlloc_v2(unsigned long long *address, size_t bytes) { *address = 256; return 0; }
int cuMemsetD8_v2(unsigned long long address, char byte, size_t bytes) { is_busy = 1; return 0; }
int cuMemFree_v2(unsigned long long address) { if (is_busy) abort(); return 0; }
