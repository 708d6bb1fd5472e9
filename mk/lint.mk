# SPDX-License-Identifier: GPL-2.0
# Static checks. Warnings are errors here and never in a user's build.

LINT_FILES := $(shell find . \( -name build -o -name .git -o -name node_modules \) -prune -o \
	-type f ! -name '*.mod.c' ! -name found.h -printf '%P\n' 2>/dev/null)
LINT_C = $(filter %.c %.h %.cc,$(LINT_FILES))
LINT_SHELL = $(shell grep -lIE '^(\#!/.*/(env )?(ba|da)?sh\b|\# shellcheck shell=)' $(LINT_FILES))
# The probes are fragments that are meant to fail on some kernels.
LINT_TIDY = $(filter-out kmod/probes/%,$(filter %.c %.cc,$(LINT_FILES)))
LINT_MODULE = WTSAMPLE_OUTPUT=build/lint/module-$(1) tests/vm/module $(1)

.PHONY: lint lint-format lint-shell lint-reader lint-module lint-tidy
lint: ## clang-format, clang-tidy, shellcheck, sparse and compiler warnings
	@scripts/install-packages tests/packages/*.txt
	@$(MAKE) -s -k $(PARALLEL) lint-format lint-shell lint-reader lint-module lint-tidy

lint-format:
	clang-format --dry-run --Werror $(LINT_C)

lint-shell:
	shellcheck -x $(sort $(LINT_SHELL) $(filter %.sh %.bash,$(LINT_FILES)))

lint-reader: $(READER_SOURCES:%=build/lint/%.warnings)

build/lint/%.warnings: %
	@mkdir -p $(@D)
	$(CC) $(READER_FLAGS) -O2 -Werror -MMD -MP -MF $@.d -MT $@ -S -o /dev/null $<
	sparse -Wsparse-error -Wno-declaration-after-statement -Wno-transparent-union \
		-D__STDC_NO_VLA__ $(READER_FLAGS) $<
	@touch $@

# W=1 is -Wall -Wextra, less the few warnings that the kernel's own headers trip.
lint-module:
	$(call LINT_MODULE,6.1) W=1 KCFLAGS=-Werror >/dev/null
	$(call LINT_MODULE,6.12) W=1 KCFLAGS=-Werror C=2 CF=-Wsparse-error >/dev/null

lint-tidy: $(LINT_TIDY:%=build/lint/%.tidy)

# clang-tidy reports on standard output. The rest is a count of what it suppressed.
TIDY = clang-tidy --quiet $< -- $(1) 2>$@.log || { cat $@.log; exit 1; }

build/lint/%.tidy: % .clang-tidy $(filter %.h,$(LINT_FILES))
	@mkdir -p $(@D)
	$(call TIDY,$(if $(filter %.cc,$<),,$(READER_FLAGS) -Itests/unit) -w)
	@touch $@

build/lint/kmod/%.tidy: kmod/% .clang-tidy $(filter kmod/%.h include/%.h,$(LINT_FILES)) | lint-module
	@mkdir -p $(@D)
	$(call TIDY,$$(scripts/kbuild-flags build/lint/module-6.1/$(<D)/.$(<F:.c=.o).cmd \
		"$$(tests/vm/kernel 6.1)/build"))
	@touch $@

-include $(shell find build/lint/user -name '*.d' 2>/dev/null)
