// Calls an `aclnn` function that is no launch.
#include <stdio.h>
#include <stdint.h>
int aclInit(const char*);int aclFinalize(void);int aclrtSetDevice(int);int aclrtResetDevice(int);
int aclnnTransQuantParam(const float*,uint64_t,const float*,uint64_t,uint64_t**,uint64_t*);
int main(){float s[2]={1,2};uint64_t*q,n;aclInit(0);aclrtSetDevice(0);printf("ret %d\n",aclnnTransQuantParam(s,2,s,2,&q,&n));aclrtResetDevice(0);aclFinalize();}
