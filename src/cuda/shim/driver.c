// libcuda, and the one connection of a process: it sends a call to warpsim, and then obeys until it is
// told to return. `wire.rs` is the other end.

#define _GNU_SOURCE
#include "shim.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum operation { RETURN, READ, WRITE, MEASURE, ALLOCATE, MAP, UNMAP, PRINT, LOOK_UP, CALL, CALL_AND_RETURN };
enum { NAME_BYTES = 64, LOST_STATUS = 125, NOT_PERMITTED = 800 };

struct command {
    word operation, operands[4];
};
typedef word (*callback)(word, word, word);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int connection = -1;
// The number that warpsim gave this process, and its calls so far. A forked child starts with its parent's.
static struct {
    word number, calls;
} history;
static const char *current_call;
static __thread volatile sig_atomic_t is_calling;

static void give_up(const char *why) {
    (void)fprintf(stderr, "error: warpsim: `%s` %s\n", current_call, why);
    _exit(LOST_STATUS);
}

static void transfer(int is_out, void *start, word length) {
    for (char *next = start, *end = next + length; next != end;) {
        ssize_t done = is_out ? send(connection, next, end - next, MSG_NOSIGNAL)
                              : recv(connection, next, end - next, 0);
        if (done > 0) {
            next += done;
        } else if (done < 0 && errno == EFAULT) {
            // CUDA's own library would crash here too.
            (void)fprintf(stderr, "error: warpsim: `%s` cannot %s the host's memory at %p\n", current_call,
                          is_out ? "read" : "write", (void *)next);
            (void)signal(SIGSEGV, SIG_DFL);
            (void)raise(SIGSEGV);
            _exit(LOST_STATUS);
        } else if (done == 0 || errno != EINTR) {
            give_up("has lost its connection to warpsim");
        }
    }
}

static void answer(word value) {
    transfer(1, &value, sizeof value);
}

static void connect_to_warpsim(void) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *path = getenv("WARPSIM_SOCKET");
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", path ? path : "");
    connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0 || !path || connect(connection, (struct sockaddr *)&address, sizeof address)) {
        give_up("cannot reach warpsim; a program of `warpsim exec` must keep WARPSIM_SOCKET");
    }
    transfer(1, &history, sizeof history);
    transfer(0, &history.number, sizeof history.number);
}

static void print(word length) {
    char piece[BUFSIZ];
    for (word bytes = 0; length; length -= bytes) {
        bytes = length < sizeof piece ? length : sizeof piece;
        transfer(0, piece, bytes);
        (void)fwrite(piece, 1, bytes, stdout);
    }
    (void)fflush(stdout);
}

// Gives the command that ends the call.
static struct command obey(void) {
    for (;;) {
        struct command command;
        char name[NAME_BYTES];
        transfer(0, &command, sizeof command);
        const word *operands = command.operands;
        void *address = (void *)operands[0];
        switch (command.operation) {
        case READ:
        case WRITE:
            transfer(command.operation == READ, address, operands[1]);
            break;
        case MEASURE:
            answer(strlen(address));
            break;
        case ALLOCATE:
            answer((word)malloc(operands[0]));
            break;
        case MAP:
            answer((word)mmap(address, operands[1], PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
            break;
        case UNMAP:
            munmap(address, operands[1]);
            break;
        case PRINT:
            print(operands[0]);
            break;
        case LOOK_UP:
            transfer(0, name, sizeof name);
            answer((word)warpsim_export(name));
            break;
        case CALL:
            answer(((callback)operands[0])(operands[1], operands[2], operands[3]));
            break;
        default:
            return command;
        }
    }
}

// `exit` unregisters the program's kernels. A signal handler or a watchdog's thread may call it during a launch.
static int take_turn(const char *name) {
    if (strcmp(name, "__cudaUnregisterFatBinary") == 0) {
        return pthread_mutex_trylock(&lock) == 0;
    }
    return pthread_mutex_lock(&lock) == 0;
}

static struct command converse(const char *name, void *request, word bytes) {
    if (!take_turn(name)) {
        return (struct command){RETURN, {NOT_PERMITTED}};
    }
    current_call = name;
    if (connection < 0) {
        connect_to_warpsim();
    }
    history.calls++;
    transfer(1, request, bytes);
    struct command last = obey();
    pthread_mutex_unlock(&lock);
    return last;
}

word warpsim_call(const char *name, word runtime, const word words[WORDS]) {
    struct {
        char name[NAME_BYTES];
        word runtime, thread, words[WORDS];
    } request = {.runtime = runtime, .thread = syscall(SYS_gettid)};
    (void)snprintf(request.name, sizeof request.name, "%s", name);
    for (int index = 0; index < WORDS; index++) {
        request.words[index] = words[index];
    }

    // From a signal handler, which would wait for its own thread.
    if (is_calling) {
        return NOT_PERMITTED;
    }
    // A thread that was cancelled here would keep the lock.
    int cancelling = 0, error = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancelling);
    is_calling = 1;
    struct command last = converse(name, &request, sizeof request);
    is_calling = 0;
    pthread_setcancelstate(cancelling, NULL);
    errno = error;

    if (last.operation == RETURN) {
        return last.operands[0];
    }
    // Outside the lock, since it may wait for another thread's call.
    ((callback)last.operands[0])(last.operands[1], last.operands[2], last.operands[3]);
    return 0;
}

word forward(const char *name, const word words[WORDS]) {
    return warpsim_call(name, 0, words);
}

static void leave_the_parents_connection(void) {
    pthread_mutex_init(&lock, NULL);
    if (connection >= 0) {
        close(connection);
    }
    connection = -1;
}

__attribute__((constructor)) static void watch_forks(void) {
    pthread_atfork(NULL, NULL, leave_the_parents_connection);
}
