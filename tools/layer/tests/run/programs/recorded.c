// Scenes in which the command, which judges a watched program, lags far behind it.
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "acl.h"

int aclmdlLoadFromFile(const char *path, uint32_t *model);
int aclmdlLoadWithConfig(Handle config, uint32_t *model);
Handle aclmdlCreateConfigHandle(void);
int aclmdlSetConfigOpt(Handle config, int option, const void *value, size_t size);
int aclrtSynchronizeStreamWithTimeout(Handle stream, int timeout);
int aclprofInit(const char *folder, size_t length);
Handle aclCreateTensorList(const Handle *tensors, uint64_t count);
int acldvppJpegGetImageInfo(const void *data, uint32_t size, uint32_t *width, uint32_t *height, int *components);

// Their records take more than the ring's 4 MiB.
enum { MANY = 60000 };
enum { LOAD_TYPE = 1, FROM_FILE = 1, PATH = 2, EVENT_EXTERNAL = 0x20 };

static char *own_path;

static void misuse(void) {
    aclrtFree(NULL);  // the misuse
}

// Stops the command, and has it go on once this process has ended or is held up.
static void stop_command(void) {
    pid_t command = getppid();
    OK(kill(command, SIGSTOP));
    if (fork() == 0) _exit(usleep(500000) || kill(command, SIGCONT));
}

static void crash_unjudged(void) {
    open_device();
    stop_command();
    for (int count = 0; count < 1000; count++) misuse();
    unlink(own_path);
    raise(SIGKILL);
}

static void *misuse_often(void *unused) {
    for (int count = 0; count < MANY / 4; count++) misuse();
    return unused;
}

static void overflow(void) {
    pthread_t threads[4];
    open_device();
    stop_command();
    for (int index = 0; index < 4; index++) OK(pthread_create(&threads[index], NULL, misuse_often, NULL));
    for (int index = 0; index < 4; index++) OK(pthread_join(threads[index], NULL));
}

static void outlive_command(void) {
    open_device();
    OK(kill(getppid(), SIGKILL));
    for (int count = 0; count < MANY; count++) misuse();
    puts("done");
}

// It waits for a record that nobody queues.
static Handle held_stream(void) {
    Handle event;
    open_device();
    Handle stream = new_stream();
    OK(aclrtCreateEventWithFlag(&event, EVENT_EXTERNAL) || aclrtStreamWaitEvent(stream, event));
    return stream;
}

static void time_out_unjudged(void) {
    Handle stream = held_stream();
    stop_command();
    aclrtSynchronizeStreamWithTimeout(stream, 300);  // the timeout
}

static void *hang(void *stream) {
    OK(aclrtSetDevice(0) || aclrtSynchronizeStream(stream));
    return NULL;
}

static void hang_briefly(void) {
    pthread_t thread;
    OK(pthread_create(&thread, NULL, hang, held_stream()) || usleep(20000));
}

static void hang_then_exec(void) {
    hang_briefly();
    execlp("sleep", "sleep", "2.5", NULL);
}

static void hang_then_stay_a_zombie(void) {
    if (fork() == 0) hang_briefly(), _exit(0);
    usleep(2500000);
    wait(NULL);
}

// The child runs no handler of `fork`, but those of `exit`.
static void fork_by_system_call(void) {
    open_device();
    if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) exit(0);
    wait(NULL);
    usleep(100000);
    misuse();
    close_device();
}

// Twice, more processes live at once than there are rings.
static void crowd(void) {
    for (int wave = 0; wave < 2; wave++) {
        int ready[2], gate[2];
        char byte;
        OK(pipe(ready) || pipe(gate));
        for (int count = 0; count < 36; count++) {
            if (fork() == 0) {
                open_device();
                misuse();
                _exit(write(ready[1], "", 1) != 1 || close(gate[1]) || read(gate[0], &byte, 1));
            }
            EXPECT(read(ready[0], &byte, 1), 1);
        }
        OK(close(gate[1]));
        while (wait(NULL) > 0) {}
    }
}

// Each array, string and file is gone as soon as its call returns.
static void pointees(void) {
    enum { COMMENTS = 6, COMMENT_BYTES = 0xFFFF + 2 };
    static unsigned char jpeg[2 + COMMENTS * COMMENT_BYTES + 10] = {0xFF, 0xD8};
    for (int index = 0; index < COMMENTS; index++) memcpy(jpeg + 2 + index * COMMENT_BYTES, "\xFF\xFE\xFF\xFF", 4);
    OK(chdir("inputs"));
    aclInit("broken.json");
    OK(unlink("broken.json") || aclrtSetDevice(0));
    void *memory = device_memory(4096);
    uint32_t model, width, height;
    int components;
    for (int round = 1; round <= 3; round++) {
        int64_t dims[] = {round, 7}, strides[] = {9, round};
        Handle tensors[2];
        char folder[] = "folder?";
        for (int index = 0; index < 2; index++) tensors[index] = aclCreateTensor(dims, 2, FLOAT, strides, 0, 2, NULL, 0, memory);
        aclCreateTensorList(tensors, 2);
        folder[6] = '0' + round;
        aclprofInit(folder, 7);
        memcpy(jpeg + sizeof jpeg - 10, (char[]){0xFF, 0xC0, 0, 17, 8, 0, 64 * round, 0, 48, 3}, 10);
        OK(acldvppJpegGetImageInfo(jpeg, sizeof jpeg, &width, &height, &components));
        memset(dims, 0xFF, sizeof dims), memset(strides, 0xFF, sizeof strides), memset(tensors, 0xFF, sizeof tensors);
    }
    OK(aclmdlLoadFromFile("whole.om", &model) || unlink("whole.om"));
    Handle config = aclmdlCreateConfigHandle();
    OK(aclmdlSetConfigOpt(config, LOAD_TYPE, &(size_t){FROM_FILE}, 8) || aclmdlSetConfigOpt(config, PATH, &(char *){"cut.om"}, 8));
    aclmdlLoadWithConfig(config, &model);
    OK(unlink("cut.om"));
}

int main(int argc, char **argv) {
    EXPECT(argc, 2);
    own_path = argv[0];
    SCENE(crash_unjudged);
    SCENE(overflow);
    SCENE(outlive_command);
    SCENE(time_out_unjudged);
    SCENE(hang_then_exec);
    SCENE(hang_then_stay_a_zombie);
    SCENE(fork_by_system_call);
    SCENE(crowd);
    SCENE(pointees);
}
