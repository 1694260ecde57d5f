// Links nothing of CANN, as an interpreter does not.
#include <dlfcn.h>

int main(void) {
    ((void (*)(void))dlsym(dlopen("libplugin.so", RTLD_NOW | RTLD_LOCAL), "launch_twice"))();
}
