// Preloaded into whatever writes the ledger. It appends each write to a ledger file, and each sync of one, to a journal,
// from which disk-image.js builds what the disk would have held at any moment. A write that it misses counts as lost.
//
//   SYNC_JOURNAL  the journal's file
//   SYNC_WATCHED  how the paths of the ledger's files begin
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

// A slow disk leaves time for another call to rely on a commit that is not yet on it.
#define SYNC_MICROSECONDS 2000

// The file's name and the data follow. For a sync, `place` is the journal's length as the sync began.
struct header {
  uint64_t place;
  uint32_t data_length;
  uint16_t name_length;
  uint16_t is_sync;
};

// Returns the name of a descriptor's file if that is watched, using `path` for its storage.
static const char *watched(int fd, char path[PATH_MAX]) {
  const char *start = getenv("SYNC_WATCHED");
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
  ssize_t length = readlink(link, path, PATH_MAX - 1);
  if (start == NULL || length < 0) return NULL;
  path[length] = 0;
  return strncmp(path, start, strlen(start)) == 0 ? strrchr(path, '/') + 1 : NULL;
}

// One appending write, so that the entries of several processes do not mix.
static void note(const char *name, struct header header, const void *data) {
  header.name_length = strlen(name);
  struct iovec parts[] = {
      {&header, sizeof header}, {(void *)name, header.name_length}, {(void *)data, header.data_length}};
  ssize_t length = sizeof header + header.name_length + header.data_length;
  int journal = open(getenv("SYNC_JOURNAL"), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (journal < 0 || writev(journal, parts, 3) != length) abort();
  close(journal);
}

ssize_t pwrite64(int fd, const void *data, size_t length, off64_t offset) {
  ssize_t (*real)(int, const void *, size_t, off64_t) = dlsym(RTLD_NEXT, "pwrite64");
  char path[PATH_MAX];
  const char *name = watched(fd, path);
  ssize_t written = real(fd, data, length, offset);
  if (name && written > 0) note(name, (struct header){.place = offset, .data_length = written}, data);
  return written;
}

ssize_t pwrite(int fd, const void *data, size_t length, off_t offset) {
  return pwrite64(fd, data, length, offset);
}

static int sync_with(const char *function, int fd) {
  int (*real)(int) = dlsym(RTLD_NEXT, function);
  char path[PATH_MAX];
  const char *name = watched(fd, path);
  if (name == NULL) return real(fd);
  struct stat journal;
  if (stat(getenv("SYNC_JOURNAL"), &journal) != 0) abort();
  usleep(SYNC_MICROSECONDS);
  int failed = real(fd);
  if (!failed) note(name, (struct header){.place = journal.st_size, .is_sync = 1}, NULL);
  return failed;
}

int fsync(int fd) { return sync_with("fsync", fd); }

int fdatasync(int fd) { return sync_with("fdatasync", fd); }
