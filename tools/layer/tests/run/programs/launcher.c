// Starts a program, or runs its own race, in each way that could lose the layer or a finding.
#define _GNU_SOURCE
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "acl.h"

static char **program;
static char *bare[] = {NULL, NULL};

static void race(void) {
    open_device();
    void *memory = device_memory(64);
    OK(aclrtMemsetAsync(memory, 64, 0, 64, new_stream()) || aclrtMemsetAsync(memory, 64, 1, 64, new_stream()));
}

static void with_no_descriptor(void) {
    OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){32, 32}));
    while (open("/dev/null", O_RDONLY) >= 0) {}
    race();
}

static void as_another_user(void) {
    OK(setuid(65534));
    race();
}

static void after_finalizing(void) {
    open_device();
    close_device();
    if (fork() == 0) race();
    wait(NULL);
}

static void by_execv(void) {
    OK(setenv("LD_PRELOAD", "libm.so.6", 1) || execv(program[0], program));
}

static void by_execle(void) {
    OK(execle(program[0], program[0], program[1], NULL, bare));
}

static void by_spawn(void) {
    pid_t child;
    OK(posix_spawn(&child, program[0], NULL, NULL, program, bare));
    wait(NULL);
}

static void by_exec_as_another_user(void) {
    OK(setuid(65534) || execv(program[0], program));
}

int main(int argc, char **argv) {
    program = argv + 2;
    OK(asprintf(bare, "LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH")) < 0);
    SCENE(with_no_descriptor);
    SCENE(as_another_user);
    SCENE(after_finalizing);
    SCENE(by_execv);
    SCENE(by_execle);
    SCENE(by_spawn);
    SCENE(by_exec_as_another_user);
}
