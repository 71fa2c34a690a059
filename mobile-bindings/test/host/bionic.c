// The parts of Android's libc (bionic) that Hermes uses and that differ from glibc's.
// scripts/lib/hermes.mjs sends an import of NAME to bionic_NAME if that is defined here, and else to glibc.

#define _GNU_SOURCE
#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void unsupported(const char *what) {
  fprintf(stderr, "the test host does not provide %s\n", what);
  abort();
}

// The standard streams are the elements of one array.
char standard_streams[3][152];
void *standard_error = standard_streams[2];
__asm__(".symver standard_streams,__sF@LIBC\n.symver standard_error,stderr@LIBC");

static FILE *stream(void *file) {
  if (file == standard_streams[0]) return stdin;
  if (file == standard_streams[1]) return stdout;
  return file == standard_streams[2] ? stderr : file;
}

int bionic_vfprintf(void *file, const char *format, va_list values) { return vfprintf(stream(file), format, values); }
int bionic_fflush(void *file) { return fflush(stream(file)); }
int bionic_fputc(int byte, void *file) { return fputc(byte, stream(file)); }

size_t bionic_fwrite(const void *items, size_t size, size_t count, void *file) {
  return fwrite(items, size, count, stream(file));
}

int bionic_fprintf(void *file, const char *format, ...) {
  va_list values;
  va_start(values, format);
  int written = bionic_vfprintf(file, format, values);
  va_end(values);
  return written;
}

long bionic_sysconf(int name) {
  enum { PAGESIZE = 0x27, PAGE_SIZE = 0x28, NPROCESSORS_CONF = 0x60, NPROCESSORS_ONLN = 0x61 };
  if (name == PAGESIZE || name == PAGE_SIZE) return sysconf(_SC_PAGESIZE);
  if (name == NPROCESSORS_CONF || name == NPROCESSORS_ONLN) return sysconf(_SC_NPROCESSORS_ONLN);
  unsupported("this sysconf");
}

// A set of signals is 8 bytes, where glibc's is 128.
int bionic_sigfillset(uint64_t *set) { return *set = UINT64_MAX, 0; }
int bionic_sigemptyset(uint64_t *set) { return *set = 0, 0; }
int bionic_sigaction(void) { unsupported("sigaction"); }

int bionic_pthread_sigmask(int how, const uint64_t *set, uint64_t *previous) {
  sigset_t wide = {0}, wide_previous = {0};
  if (set) memcpy(&wide, set, sizeof *set);
  int result = pthread_sigmask(how, set ? &wide : NULL, &wide_previous);
  if (previous) memcpy(previous, &wide_previous, sizeof *previous);
  return result;
}

int *bionic___errno(void) { return &errno; }
int bionic_strerror_r(int code, char *text, size_t size) { return snprintf(text, size, "%s", strerror(code)) < 0; }

// Fortified calls, without their last argument, which is the buffer's size.
char *bionic___strchr_chk(const char *text, int byte) { return strchr(text, byte); }
size_t bionic___strlen_chk(const char *text) { return strlen(text); }
ssize_t bionic___write_chk(int file, const void *bytes, size_t count) { return write(file, bytes, count); }

void bionic_android_set_abort_message(const char *message) { fprintf(stderr, "%s\n", message); }

void bionic___assert2(const char *file, int line, const char *function, const char *message) {
  fprintf(stderr, "%s:%d: %s: %s\n", file, line, function, message);
  abort();
}

int __android_log_vprint(int priority, const char *tag, const char *format, va_list values) {
  fprintf(stderr, "%s (%d): ", tag, priority);
  return vfprintf(stderr, format, values);
}

// What every import from Java's bridge becomes, except the scope that attaches a thread to Java.
void without_java(void) { unsupported("Java, which localeCompare, normalize and Intl need"); }
void nothing(void) {}
