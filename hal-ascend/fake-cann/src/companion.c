/* The libraries beside the runtime. Only their symbols matter. */

const int fake_is_not_the_runtime = 1;

#ifdef COMPANION
int aclmdlExecute(void) { return 1; }
int aclprofStart(void) { return 2; }
int acldvppMalloc(void) { return 3; }
int aclnnAdd(void) { return 4; }
#endif
