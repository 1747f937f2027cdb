"""The names that belong to the language's libraries and the parallel frameworks."""

import re

_MATH = (
    b"acos asin atan atan2 cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs floor fma fmax"
    b" fmin fmod frexp hypot ldexp lgamma log log10 log1p log2 lround modf pow rint round sin sinh"
    b" sqrt rsqrt tan tanh tgamma trunc"
).split()

NAMESPACES = frozenset(b"std sycl tbb oneapi cl thrust cub cooperative_groups".split())

NAMES = (
    NAMESPACES
    | {name + suffix for name in _MATH for suffix in (b"", b"f", b"l")}
    | set(
        b"""main NULL EOF FILE BUFSIZ RAND_MAX EXIT_SUCCESS EXIT_FAILURE CLOCKS_PER_SEC INFINITY NAN
        SEEK_SET SEEK_CUR SEEK_END M_PI M_E stdin stdout stderr errno bool true false restrict
        size_t ssize_t ptrdiff_t time_t clock_t off_t pid_t va_list timeval timespec tv_sec tv_usec
        tv_nsec CLOCK_MONOTONIC CLOCK_REALTIME uint ulong uchar ushort override final
        printf fprintf sprintf snprintf vprintf vfprintf vsnprintf scanf fscanf sscanf puts fputs
        putchar putc fputc getchar getc fgetc fgets getline fopen fclose fflush fread fwrite fseek
        ftell rewind feof ferror perror setbuf setvbuf malloc calloc realloc free aligned_alloc
        posix_memalign alloca exit abort atexit assert getenv system atoi atol atoll atof strtol
        strtoll strtoul strtoull strtod strtof rand srand rand_r random srandom drand48 srand48
        qsort bsearch abs labs llabs isnan isinf isfinite memcpy memmove memset memcmp memchr
        strlen strcpy strncpy strcat strncat strcmp strncmp strchr strrchr strstr strtok strdup
        strerror isalpha isdigit isalnum isspace isupper islower toupper tolower time clock
        difftime gettimeofday clock_gettime sleep usleep getpid gethostname getopt optarg optind
        va_start va_arg va_end offsetof
        cout cerr cin endl vector string map set pair make_pair min max swap sort fill accumulate
        ifstream ofstream stringstream unique_ptr shared_ptr chrono complex
        threadIdx blockIdx blockDim gridDim warpSize dim3
        queue handler buffer accessor local_accessor host_accessor nd_item nd_range range item id
        malloc_device malloc_shared malloc_host group_barrier read_only write_only no_init
        parallel_for parallel_for_each parallel_reduce parallel_scan parallel_invoke parallel_sort
        parallel_pipeline blocked_range task_group task_arena make_edge barrier mem_fence
        get_global_id get_local_id get_group_id get_global_size get_local_size get_num_groups
        """.split()
    )
)

# Kept where they are called on an object.
METHODS = frozenset(
    b"""size empty begin end cbegin cend data at front back push_back pop_back emplace_back push
    pop top insert erase clear resize reserve assign find count length substr c_str str append get
    reset open close read write lock unlock join load store fetch_add real imag what
    submit wait wait_and_throw parallel_for single_task memcpy memset fill copy prefetch depends_on
    get_access get_device get_context get_info get_pointer get_range get_id get_group get_sub_group
    get_global_id get_local_id get_local_range get_global_range get_group_range barrier
    run run_and_wait execute enqueue try_put try_get try_pop wait_for_all activate local combine
    """.split()
)

# Kept inside the parentheses of a pragma.
CLAUSE_WORDS = frozenset(
    b"""static dynamic guided runtime none shared min max to from tofrom alloc release always in
    out inout mutexinoutset source sink monotonic nonmonotonic conditional inscan spread close
    master primary target parallel teams thread concurrent""".split()
)

_PREFIXED = re.compile(
    rb"""P?MPI[X]?_|omp_|acc_|_OPENMP$|__\w|pthread_|_mm\d*_
    |cuda[A-Z]|cu(blas|fft|rand|sparse|solver)|CU(BLAS|FFT|RAND|SPARSE)_
    |atomic(Add|Sub|Min|Max|Inc|Dec|CAS|Exch|And|Or|Xor)$
    |cl[A-Z][a-z]|cl_[a-z]|CLK?_[A-Z]
    |u?int(\d+|ptr|max)_t$|(u?int|u?char|float|double)[234]$
    |(U?INT\d*|U?L?LONG|U?CHAR|U?SHRT|SIZE|FLT|DBL)_(MIN|MAX|EPSILON|BIT)$""",
    re.VERBOSE,
)


def is_known(name: bytes) -> bool:
    return name in NAMES or _PREFIXED.match(name) is not None
