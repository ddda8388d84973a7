EXTENSION = skewjoin
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" skewjoin.control)
MODULE_big = skewjoin
OBJS = $(patsubst %.c,%.o,$(wildcard src/*.c src/*/*.c src/*/*/*.c))
DATA = $(wildcard sql/skewjoin--*.sql)

PG_CPPFLAGS = -Isrc -DSKEWJOIN_VERSION='"$(EXTVERSION)"'
PG_CFLAGS = -ftree-vectorize -fvisibility=hidden

PG_CONFIG ?= pg_config
PGXS := $(shell $(PG_CONFIG) --pgxs)
include $(PGXS)

# PostgreSQL 15 leaves PGDLLEXPORT empty, which would hide the entry points too.
ifeq ($(MAJORVERSION),15)
override CPPFLAGS += -DPGDLLEXPORT='__attribute__((visibility("default")))'
endif

$(OBJS): $(wildcard src/*.h src/*/*.h src/*/*/*.h)
