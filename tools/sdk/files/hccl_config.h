#define COMM_NAME_MAX_LENGTH 128
#define UDI_MAX_LENGTH 128
#define BUFFER_NAME_MAX_LENGTH 128

/* Each release of CANN adds fields at the end. `reserved` says how many bytes the program has. */
typedef struct HcclCommConfig {
    char reserved[24];
    uint32_t hcclBufferSize;
    uint32_t hcclDeterministic;
    char hcclCommName[COMM_NAME_MAX_LENGTH];
    char hcclUdi[UDI_MAX_LENGTH];
    uint32_t hcclOpExpansionMode;
    uint32_t hcclRdmaTrafficClass;
    uint32_t hcclRdmaServiceLevel;
    uint32_t hcclWorldRankID;
    uint64_t hcclJobID;
    uint8_t aclGraphZeroCopyEnable;
    int32_t hcclExecTimeOut;
    char hcclAlgo[1600];
    char hcclRetryEnable[50];
    char hcclRetryParams[128];
    char hcclBufferName[BUFFER_NAME_MAX_LENGTH];
    uint32_t hcclQos;
    uint64_t hcclSymWinMaxMemSizePerRank;
} HcclCommConfig;

static inline void HcclCommConfigInit(HcclCommConfig *config) {
    const uint64_t size = sizeof *config;
    const uint32_t magic_and_version[2] = {0xF0F0F0F0, 10};
    if (!config) return;
    __builtin_memset(config, 0, sizeof *config);
    __builtin_memcpy(config->reserved, &size, 8);
    __builtin_memcpy(config->reserved + 8, magic_and_version, 8);
    /* All ones means that the setting is left to the environment. */
    config->hcclBufferSize = config->hcclDeterministic = config->hcclQos = ~0U;
    config->hcclRdmaTrafficClass = config->hcclRdmaServiceLevel = ~0U;
    config->hcclExecTimeOut = -1;
    config->hcclSymWinMaxMemSizePerRank = 16;
}
