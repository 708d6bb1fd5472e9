# SPDX-License-Identifier: GPL-2.0
# Static checks. Warnings are errors here and never in a user's build.

LINT_FILES := $(shell find . \( -name build -o -name .git -o -name node_modules \) -prune -o \
	-type f ! -name '*.mod.c' ! -name found.h -printf '%P\n' 2>/dev/null)
LINT_C = $(filter %.c %.h %.cc,$(LINT_FILES))
LINT_SHELL = $(shell grep -lIE '^(\#!/.*/(env )?(ba|da)?sh\b|\# shellcheck shell=)' $(LINT_FILES))
LINT_TIDY = $(call for_target,$(filter-out kmod/%,$(filter %.c %.cc,$(LINT_FILES))))
# The probes are fragments that are meant to fail on some kernels.
LINT_MODULE = $(filter-out kmod/probes/% %/$(OTHER_ARCH).c,$(filter kmod/%.c,$(LINT_FILES)))

.PHONY: lint lint-format lint-includes lint-shell lint-reader lint-module lint-tidy \
	lint-other lint-target
lint: ## formatting, linters, the direction of includes, sparse and compiler warnings
	@scripts/install-packages tests/packages/*.txt
	@$(MAKE) -s -k $(PARALLEL) lint-format lint-shell lint-python lint-javascript lint-includes \
		lint-reader lint-module lint-tidy lint-other

lint-format:
	clang-format --dry-run --Werror $(LINT_C)

lint-includes:
	scripts/check-includes

lint-shell:
	shellcheck -x $(sort $(LINT_SHELL) $(filter %.sh %.bash,$(LINT_FILES)))

lint-reader: $(READER_SOURCES:%=build/lint/%.warnings)

# The compiler has had its say already, when it built the object.
build/lint/%.c.warnings: %.c build/obj/%.o
	@mkdir -p $(@D)
	@! grep -s '' build/obj/$*.o.warnings
	sparse -Wsparse-error -Wno-declaration-after-statement -Wno-transparent-union \
		-D__STDC_NO_VLA__ -include scripts/sparse.h $(READER_FLAGS) $(CROSS_SPARSE) $<
	@touch $@

# clang-tidy reports on standard output. The rest is a count of what it suppressed.
QUIETLY = 2>$@.log || { cat $@.log; exit 1; }

# tests/vm/module makes warnings errors on these two kernels.
lint-module: guest-6.1 build/lint/module.sparse build/lint/module.tidy

build/lint/module.sparse: $(MODULE_SOURCES)
	@mkdir -p $(@D)
	tests/vm/module 6.12 -k C=2 CF=-Wsparse-error >/dev/null
	@touch $@

build/lint/module.tidy: $(MODULE_SOURCES) .clang-tidy | guest-6.1
	@mkdir -p $(@D)
	scripts/tidy-module build/kmod/6.1 "$$(tests/vm/kernel 6.1)/build" $(LINT_MODULE) $(QUIETLY)
	@touch $@

lint-tidy: $(LINT_TIDY:%=build/lint/%.tidy)

build/lint/%.tidy: % .clang-tidy $(filter-out kmod/%,$(filter %.h,$(LINT_FILES)))
	@mkdir -p $(@D)
	clang-tidy --quiet $< -- $(if $(filter %.cc,$<),,$(READER_FLAGS) -Itests/unit) -w \
		$(if $(SYSROOT),--target=$(TRIPLET) --sysroot=$(SYSROOT)) $(QUIETLY)
	@touch $@

# The other architecture's own files. The second target is made in its tree.
lint-other: other-architecture build/lint/other-module
	@$(OTHER_MAKE) -k lint-target

build/lint/other-module: export WTSAMPLE_ARCH = $(OTHER_ARCH)
build/lint/other-module: $(MODULE_SOURCES) .clang-tidy | other-architecture
	@mkdir -p $(@D)
	tests/vm/module $(OTHER_KERNEL) -k C=2 CF=-Wsparse-error >/dev/null
	scripts/tidy-module build/kmod/$(OTHER_KERNEL)-$(OTHER_ARCH) \
		"$$(tests/vm/kernel $(OTHER_KERNEL))/build" kmod/arch/$(OTHER_ARCH).c $(QUIETLY)
	@touch $@

TARGET_SOURCES = $(wildcard user/*/$(TARGET)/*.c user/*/*/$(TARGET)/*.c)
CROSS_SPARSE = $(if $(SYSROOT),--arch=$(TARGET) -nostdinc $(addprefix -isystem , \
	$(shell $(CC) -print-file-name=include) $(SYSROOT)/usr/include/$(TRIPLET) $(SYSROOT)/usr/include))
lint-target: $(foreach kind,warnings tidy,$(TARGET_SOURCES:%=build/lint/%.$(kind))) \
		build/lint/tests/unit/support/machine.c.tidy
	@! grep -rs '' --include='*.warnings' build/obj
