# Compiles into $(BUILD), on top of what PGXS has defined.

# PostgreSQL 15 leaves PGDLLEXPORT empty, which would hide the entry points too.
ifeq ($(MAJORVERSION),15)
override CPPFLAGS += -DPGDLLEXPORT='__attribute__((visibility("default")))'
endif

# A server built elsewhere, as conda-forge's are, names a compiler that is not here, along
# with a warning and a header that the system's compiler may not know.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS))
endif
override CPPFLAGS += -idirafter $(BUILD)/include

# GCC inlines nothing into a PER_PROCESSOR function from code that is built for a named processor.
ifeq ($(host_cpu),x86_64)
override CFLAGS := $(filter-out -march=% -mtune=%,$(CFLAGS))
endif

ifdef STRICT
override CFLAGS += -Wextra -Wno-unused-parameter -Wno-missing-field-initializers -Werror
override CPPFLAGS := -isystem $(includedir_server) $(CPPFLAGS)
endif

# $(call record,TEXT) keeps TEXT in the target, which is rewritten only when TEXT changes.
record = mkdir -p $(@D); text='$(subst ','\'',$(1))'; \
	[ "$$(cat $@ 2>/dev/null)" = "$$text" ] || printf '%s\n' "$$text" >$@

# $(call require_header,HEADER,PACKAGES)
require_header = echo | $(CC) $(CPPFLAGS) -include $(1) -E -x c - >/dev/null 2>&1 || \
	{ echo "$(1) is missing: install $(2)" >&2; exit 1; }

$(BUILD)/command: FORCE
	@$(call record,$(CC) $(CFLAGS) $(CPPFLAGS))

$(BUILD)/checked: $(BUILD)/command
	@echo "Building skewjoin $(EXTVERSION) for PostgreSQL $(VERSION) ($(bindir))"
	@command -v $(firstword $(CC)) >/dev/null || \
		{ echo "there is no C compiler: install gcc" >&2; exit 1; }
	@mkdir -p $(BUILD)/include && touch $(BUILD)/include/xlocale.h
	@$(call require_header,postgres.h,postgresql-server-dev-$(MAJORVERSION) or postgresql$(MAJORVERSION)-devel)
	@$(call require_header,xxhash.h,libxxhash-dev or xxhash-devel)
	@touch $@

$(OBJS): $(BUILD)/%.o: %.c $(BUILD)/checked
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(CPPFLAGS) -MMD -MP -c -o $@ $<

-include $(OBJS:.o=.d)

# Link again when the list of objects changes, as it does with the server's version.
LINKED = $(if $(filter $(BUILD)/%,$(shlib)),$(BUILD),build)/linked
$(shlib): $(LINKED)
$(LINKED): FORCE
	@$(call record,$(OBJS))

# Copies the extension into the folders that a server below STAGE reads. The library is linked
# inside $(BUILD), so that several versions can be staged at once.
stage:
	@$(MAKE) all-lib shlib=$(BUILD)/$(shlib)
	@cp $(BUILD)/$(shlib) '$(STAGE)$(pkglibdir)/'
	@cp $(EXTENSION).control $(DATA) '$(STAGE)$(datadir)/extension/'

TIDIED = $(SOURCES:%=tidy/%)
tidy: $(TIDIED)
$(TIDIED): tidy/%: $(BUILD)/checked
	@report=$$(clang-tidy --quiet $* -- -isystem $(includedir_server) $(CPPFLAGS) 2>&1) || \
		{ echo "$$report"; exit 1; }

.PHONY: FORCE stage tidy $(TIDIED)
