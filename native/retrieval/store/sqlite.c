// SQLite, with the options that an index needs: https://www.sqlite.org/compile.html

// A connection belongs to one thread.
#define SQLITE_THREADSAFE 2
#define SQLITE_DEFAULT_MEMSTATUS 0
#define SQLITE_DQS 0
#define SQLITE_WIN32_MAX_PATH_CHARS 16384
#define SQLITE_TRUSTED_SCHEMA 0
#define SQLITE_OMIT_DEPRECATED
#define SQLITE_OMIT_JSON
#define SQLITE_OMIT_LOAD_EXTENSION
#define SQLITE_OMIT_SHARED_CACHE

#include "sqlite3.c"
