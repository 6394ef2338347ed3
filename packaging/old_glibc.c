// What glibc 2.17 lacks, and code that was compiled against a newer one calls: ours, LLVM's,
// libstdc++'s and libgcc's. Each binary of a package holds a hidden copy.
#define _GNU_SOURCE
#undef _FILE_OFFSET_BITS  // It would rename stat to stat64.
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

// Zero means that there may be several threads.
char __libc_single_threaded = 0;

// On x86-64 and AArch64, these structs are the kernel's.
int stat(const char* path, struct stat* status) { return fstatat(AT_FDCWD, path, status, 0); }
int lstat(const char* path, struct stat* status) {
  return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}
int fstat(int file, struct stat* status) { return syscall(SYS_fstat, file, status); }
int fstatat(int folder, const char* path, struct stat* status, int flags) {
  return syscall(SYS_newfstatat, folder, path, status, flags);
}
int stat64(const char*, struct stat64*) __attribute__((alias("stat")));
int lstat64(const char*, struct stat64*) __attribute__((alias("lstat")));
int fstat64(int, struct stat64*) __attribute__((alias("fstat")));

int fcntl64(int file, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void* argument = va_arg(rest, void*);
  va_end(rest);
  return fcntl(file, command, argument);
}

int memfd_create(const char* name, unsigned flags) {
  return syscall(SYS_memfd_create, name, flags);
}

int getentropy(void* bytes, size_t size) {
  return syscall(SYS_getrandom, bytes, size, 0) < 0 ? -1 : 0;
}

// LLVM only shows these figures in its timers.
struct mallinfo2 mallinfo2(void) { return (struct mallinfo2){0}; }

static int64_t Nanoseconds(const struct timespec* time) {
  return time->tv_sec * INT64_C(1000000000) + time->tv_nsec;
}

// The older call waits by the wall clock. libstdc++ looks at its own clock again afterwards.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const struct timespec* deadline) {
  struct timespec now, wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  const int64_t end = Nanoseconds(&wall) + (Nanoseconds(deadline) - Nanoseconds(&now));
  wall = (struct timespec){end / 1000000000, end % 1000000000};
  return pthread_cond_timedwait(condition, mutex, &wall);
}

struct Search {
  uintptr_t address;
  void* frames;
};

static int SearchLibrary(struct dl_phdr_info* library, size_t size, void* argument) {
  (void)size;
  struct Search* search = argument;
  int holds_address = 0;
  search->frames = NULL;
  for (int i = 0; i < library->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &library->dlpi_phdr[i];
    const uintptr_t start = library->dlpi_addr + segment->p_vaddr;
    holds_address |= segment->p_type == PT_LOAD && search->address - start < segment->p_memsz;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (segment->p_type == PT_GNU_EH_FRAME) search->frames = (void*)start;
  }
  return holds_address;
}

// Exceptions depend on this. libgcc reads one field of the result.
int _dl_find_object(void* address, struct dl_find_object* result) {
  struct Search search = {(uintptr_t)address, NULL};
  if (!dl_iterate_phdr(SearchLibrary, &search)) return -1;
  *result = (struct dl_find_object){.dlfo_eh_frame = search.frames};
  return 0;
}

// The destructors of one thread's thread_local objects, the latest first.
struct Destructor {
  void (*run)(void*);
  void* object;
  struct Destructor* earlier;
};

static pthread_key_t destructors;

static void RunDestructors(void* latest) {
  for (struct Destructor* next = latest; next != NULL;) {
    const struct Destructor destructor = *next;
    free(next);
    destructor.run(destructor.object);
    next = destructor.earlier;
  }
}

static void CreateDestructorsKey(void) { pthread_key_create(&destructors, RunDestructors); }

int __cxa_thread_atexit_impl(void (*run)(void*), void* object, void* library) {
  (void)library;  // A plugin is never unloaded.
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, CreateDestructorsKey);
  struct Destructor* destructor = malloc(sizeof *destructor);
  if (destructor == NULL) return -1;
  *destructor = (struct Destructor){run, object, pthread_getspecific(destructors)};
  return pthread_setspecific(destructors, destructor);
}
