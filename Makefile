# `make` and `make install` build the extension for the server that PG_CONFIG names.
# docs/contributing.md lists the other targets.

EXTENSION = skewjoin
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(EXTENSION).control)
PG_CONFIG ?= pg_config
export PG_CONFIG

.DEFAULT_GOAL := all
include scripts/tasks.mk $(wildcard test/targets.mk)
.PHONY: $(TASKS)

# The tasks install PostgreSQL when it is missing, so they cannot depend on PGXS.
ifneq ($(filter-out $(TASKS),$(or $(MAKECMDGOALS),all)),)

PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifeq ($(PGXS),)
$(error "$(PG_CONFIG)" leads to no PostgreSQL server build files. Install \
	postgresql-server-dev-NN (Debian, Ubuntu) or postgresqlNN-devel (RHEL, Fedora), \
	or set PG_CONFIG=/path/to/pg_config)
endif

# One folder of objects per major version, so that changing PG_CONFIG needs no `make clean`.
BUILD ?= build/pg$(shell $(PG_CONFIG) --version | sed 's/^[^0-9]*\([0-9]*\).*/\1/')
SOURCES := $(sort $(wildcard src/*.c src/*/*.c src/*/*/*.c))

MODULE_big = $(EXTENSION)
OBJS := $(SOURCES:%.c=$(BUILD)/%.o)
DATA = $(wildcard sql/$(EXTENSION)--*.sql)
REGRESS = $(sort $(basename $(notdir $(wildcard expected/*.out))))
REGRESS_OPTS = --load-extension=$(EXTENSION)
EXTRA_CLEAN = build

PG_CPPFLAGS = -Isrc -DSKEWJOIN_VERSION='"$(EXTVERSION)"'
PG_CFLAGS = -ftree-vectorize -funroll-loops -fno-trapping-math -fvisibility=hidden
SHLIB_LINK = -lm

# JIT never inlines a plan node, so bitcode would only add a dependency on clang.
override with_llvm = no

include $(PGXS)
include scripts/compile.mk

endif
