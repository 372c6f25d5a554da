EXTENSION = snowcost
EXTVERSION := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" snowcost.control)

MODULE_big = snowcost
OBJS = $(patsubst %.c,%.o,$(sort $(wildcard src/*/*.c)))
PG_CPPFLAGS = -Isrc
# Fused multiply-add would make credits differ between machines.
PG_CFLAGS = -ffp-contract=off -fno-semantic-interposition
SHLIB_LINK = -lz -lm

# The install script is these folders in order, each one's files by name.
SQL_FOLDERS = setup text allocation lifecycle tables load prices storage ledger \
	warehouses caches spend findings report admin
SQL_FILES = $(foreach folder,$(SQL_FOLDERS),$(sort $(wildcard sql/$(folder)/*.sql)))
DATA_built = build/snowcost--$(EXTVERSION).sql

REGRESS = $(sort $(basename $(notdir $(wildcard test/sql/*.sql))))
REGRESS_OPTS = --inputdir=test --load-extension=snowcost --encoding=UTF8 --no-locale
EXTRA_CLEAN = build

PG_CONFIG ?= pg_config
export PG_CONFIG
override with_llvm = no

# Optional, so that "make report" and "make test" can install PostgreSQL first.
PGXS := $(wildcard $(shell $(PG_CONFIG) --pgxs 2>/dev/null))
ifdef PGXS
include $(PGXS)
# conda's builds name a compiler that they do not bring, and assume its flags and its old libc.
ifeq ($(shell command -v $(firstword $(CC))),)
CC = cc
override CFLAGS := $(filter-out -Wmissing-variable-declarations,$(CFLAGS)) -idirafter src/pg/conda
endif
else
all install installcheck:
	$(error PostgreSQL's build files were not found: run tools/require build, or set PG_CONFIG)
endif

# A stamp is rewritten only when its text changes, which rebuilds what depends on it.
stamp = @mkdir -p build && echo '$(subst ','',$(1))' | cmp -s - $@ || echo '$(subst ','',$(1))' > $@

build/compiler.stamp: FORCE
	$(call stamp,$(includedir_server) $(PG_CFLAGS) $(COPT))

build/script.stamp: FORCE
	$(call stamp,$(SQL_FILES))

$(OBJS): build/compiler.stamp
$(OBJS): override CFLAGS += -MMD -MP -MF build/$(subst /,-,$*).d
-include $(wildcard build/*.d)

$(DATA_built): $(SQL_FILES) build/script.stamp
	cat $(SQL_FILES) > $@

build/simulate: $(wildcard tools/simulator/*.[ch])
	@mkdir -p build
	$(CC) -O2 -Wall -ffp-contract=off $(COPT) -o $@ $(filter %.c,$^) -lm

.PHONY: FORCE

# The commands below install what they need and run on a private server.
.PHONY: report psql test bench lint format dist deb forget-report
export EXPORTS TIMEZONE CREDIT_PRICE TESTS BENCH ROWS FILES
BUILD = $(MAKE) --no-print-directory -s -j2 all $(if $(wildcard tools/simulator),build/simulate)

report:
	@tools/require build
	@$(BUILD)
	@tools/report

psql:
	@tools/report psql

# Autovacuum would change plans and take locks at moments of its own. Tests that want statistics run ANALYZE.
test:
	@tools/require build test
	@$(BUILD)
	@SNOWCOST_SETTING='autovacuum = off' tools/with-server test/run

bench:
	@tools/require build test
	@$(BUILD)
	@tools/with-server test/bench/run

lint format:
	@tools/require build lint
	@tools/lint $@

# Packages of the committed source, in build/.
dist:
	@mkdir -p build
	git archive --prefix=snowcost-$(EXTVERSION)/ -o build/snowcost-$(EXTVERSION).zip HEAD

deb:
	@tools/require build package
	rm -rf build/deb && mkdir -p build/deb && git archive HEAD | tar -x -C build/deb
	cd build/deb && cp debian/control.in debian/control && pg_buildext updatecontrol && \
		env -u MAKEFLAGS dpkg-buildpackage --build=binary --no-sign

clean: forget-report
forget-report:
	@tools/report forget
