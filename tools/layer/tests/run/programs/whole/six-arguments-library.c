// Plays the vendor for six-arguments.c.
#include <stdio.h>
#include <stdint.h>
int aclInit(const char*p){return 0;} int aclFinalize(void){return 0;} int aclrtSetDevice(int d){return 0;} int aclrtResetDevice(int d){return 0;}
int aclnnTransQuantParam(const float*s,uint64_t n,const float*o,uint64_t m,uint64_t**q,uint64_t*qs){printf("vendor got quantParam=%p quantParamSize=%p\n",(void*)q,(void*)qs);return (q&&qs)?0:161001;}
