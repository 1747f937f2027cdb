// The commands `pcc`, `pcc++` and `irgraph`: starts Python, deaf to the user's settings for Python.
//
// A script could not do this. Before its first line, Python dies of a bad PYTHONHOME, and changes
// signals and variables that clang must inherit. python/irgraph/startup.py is the other
// end.

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void fail(const char *action, const char *subject) {
  fprintf(stderr, COMMAND ": error: cannot %s %s: %s\n", action, subject, strerror(errno));
  exit(1);
}

__attribute__((format(printf, 1, 2))) static char *formatted(const char *format, ...) {
  va_list values;
  char *text;
  va_start(values, format);
  if (vasprintf(&text, format, values) < 0)
    fail("start", PYTHON);
  va_end(values);
  return text;
}

// The folder that holds this program, behind any symbolic links.
static char *own_folder(void) {
  const char *name = (const char *)getauxval(AT_EXECFN);
  char *path = realpath(name, NULL);
  if (!path)
    fail("find", name);
  *strrchr(path, '/') = '\0';
  return path;
}

// Whether the folder is the `bin` of a virtual environment, or of a whole Python such as conda's.
static bool has_own_python(const char *folder) {
  return !access(formatted("%s/../pyvenv.cfg", folder), F_OK) ||
         !access(formatted("%s/../lib/" PYTHON "/os.py", folder), F_OK);
}

// The folder from which a compiler command may import `irgraph` without Python's `site`, or "".
// That module and the hooks of other packages would take as long as the rest of Python's start.
static char *package_root(char *packages) {
#ifdef SOURCES // an editable install
  char *root = SOURCES;
#else
  char *root = packages;
#endif
  bool is_whole = !access(formatted("%s/irgraph/startup.py", root), F_OK) &&
                  !access(formatted("%s/irgraph/lib", packages), F_OK);
  return is_whole && strcmp(COMMAND, "irgraph") != 0 ? root : "";
}

// After `pip install --user`, only the first line of a script says which Python it was for.
static char *python_of_script(const char *folder) {
  char *script = formatted("%s/irgraph-python", folder), *line = NULL;
  size_t size = 0;
  FILE *file = fopen(script, "re");
  if (!file || getline(&line, &size, file) < 3)
    fail("read", script);
  line[strcspn(line, "\n")] = '\0';
  return line + strlen("#!");
}

// A Python list of those ignored signals that Python, or we, cannot leave as they are.
static char *ignored_signals(void) {
  static const int changed[] = {SIGPIPE, SIGXFSZ, SIGCHLD};
  char *list = "";
  for (size_t i = 0; i < sizeof changed / sizeof *changed; i++)
    if (signal(changed[i], SIG_DFL) == SIG_IGN)
      list = formatted("%s%d,", list, changed[i]);
  return formatted("[%s]", list);
}

// While Python starts, Ctrl-C would print a traceback. Returns whether to unblock it afterwards.
static bool hold_interrupts(void) {
  sigset_t interrupt, before;
  sigemptyset(&interrupt);
  sigaddset(&interrupt, SIGINT);
  sigprocmask(SIG_BLOCK, &interrupt, &before);
  return !sigismember(&before, SIGINT);
}

// The next file opened would take a closed stream's number. Returns a Python list of those filled.
static char *fill_closed_streams(void) {
  char *list = "";
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) == stream)
      list = formatted("%s%d,", list, stream);
  return formatted("[%s]", list);
}

// Python refuses to start with a folder as standard input. Returns its new descriptor, or 0.
static int move_folder_from_input(void) {
  struct stat status;
  if (fstat(STDIN_FILENO, &status) || !S_ISDIR(status.st_mode))
    return 0;
  int moved = dup(STDIN_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  return moved;
}

// "NAME=value", or "NAME" if it is not set.
static char *setting(const char *name) {
  const char *value = getenv(name);
  return value ? formatted("%s=%s", name, value) : formatted("%s", name);
}

static char *withdrawn(const char *name) {
  char *text = setting(name);
  unsetenv(name);
  return text;
}

// Has glibc keep more memory at hand, which saves LLVM and isl a twentieth of their time. Returns
// the setting to restore.
static char *tune_allocator(void) {
  char *before = setting("GLIBC_TUNABLES");
  struct rlimit data, space;
  if (!getrlimit(RLIMIT_DATA, &data) && data.rlim_cur == RLIM_INFINITY &&
      !getrlimit(RLIMIT_AS, &space) && space.rlim_cur == RLIM_INFINITY)
    setenv("GLIBC_TUNABLES",
           "glibc.malloc.tcache_count=4000:glibc.malloc.top_pad=8388608:glibc.malloc.hugetlb=1",
           /*overwrite=*/0);
  return before;
}

int main(int count, char **arguments) {
  char *folder = own_folder(), *closed = fill_closed_streams();
  bool is_isolated = has_own_python(folder);
  char *packages =
      formatted("%.*s/lib/" PYTHON "/site-packages",
                (int)(strrchr(folder, '/') ? strrchr(folder, '/') - folder : 0), folder);
  char *root = is_isolated ? package_root(packages) : "";
  struct rlimit file_size;
  getrlimit(RLIMIT_FSIZE, &file_size);

  char *start[] = {
      is_isolated ? formatted("%s/" PYTHON, folder) : python_of_script(folder),
      // Outside an environment, we may be in the user's site-packages ourselves. Under a limit on
      // file size, Python would cache bytecode that is cut short, and fail on it ever after.
      formatted("-%s%s%sc", is_isolated ? "I" : "EP", *root ? "S" : "",
                file_size.rlim_cur == RLIM_INFINITY ? "" : "B"),
      formatted("import sys; root, packages = sys.argv.pop(1), sys.argv.pop(1)\n"
                "if root: sys.path.append(root); import irgraph; sys.path.pop()\n"
                "if root and root != packages: irgraph.__path__.append(packages + '/irgraph')\n"
                "from irgraph.startup import start; start(%s, %d, %s, %d)",
                ignored_signals(), hold_interrupts(), closed, move_folder_from_input()),
      root,
      packages,
      // Python sets the first in the C locale, and heeds the other two even under -I.
      setting("LC_CTYPE"),
      withdrawn("PYTHONEXECUTABLE"),
      withdrawn("__PYVENV_LAUNCHER__"),
      tune_allocator(),
      "--",
      formatted("%s/" COMMAND, folder),
  };
  size_t length = sizeof start / sizeof *start;
  char **command = calloc(length + count + 1, sizeof *command);
  if (command) {
    memcpy(command, start, sizeof start);
    memcpy(command + length, arguments + 1, count * sizeof *command);
    execv(command[0], command);
  }
  fail("start", start[0]);
}
