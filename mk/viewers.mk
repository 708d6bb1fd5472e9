# SPDX-License-Identifier: GPL-2.0
# What the tests of the output formats need, beyond tests/packages/viewers.txt.

VIEWERS = tests/host/viewers

test-programs: build/host/play build/npm/installed

build/host/play: build/obj-unit/$(VIEWERS)/play.o build/obj-unit/reader.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) -o $@ $^ $(READER_LIBS)

# Debian's npm only where there is none: it would remove a Node.js from NodeSource.
build/npm/installed: $(VIEWERS)/package.json $(VIEWERS)/package-lock.json
	@command -v npm >/dev/null || scripts/install-packages $(VIEWERS)/npm.txt
	@echo "Installing the Firefox Profiler's loader with npm, in $(@D)"
	@mkdir -p $(@D)
	@cp $^ $(@D)
	@cd $(@D) && npm ci --include=dev --ignore-scripts --no-audit --no-fund \
		--no-update-notifier --engine-strict=false --loglevel=error >/dev/null
	@touch $@
