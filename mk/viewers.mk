# SPDX-License-Identifier: GPL-2.0
# What the tests of the output formats need, beyond tests/packages/viewers.txt.

VIEWERS = tests/host/viewers

test-programs: build/npm/installed

# Debian's npm only where there is none: it would remove a Node.js from NodeSource.
build/npm/installed: $(VIEWERS)/package.json $(VIEWERS)/package-lock.json
	@command -v npm >/dev/null || scripts/install-packages $(VIEWERS)/npm.txt
	@echo "Installing the Firefox Profiler's loader with npm, in $(@D)"
	@mkdir -p $(@D)
	@cp $^ $(@D)
	@cd $(@D) && npm ci --include=dev --ignore-scripts --no-audit --no-fund \
		--no-update-notifier --engine-strict=false --loglevel=error >/dev/null
	@touch $@

.PHONY: test-viewers bench-page
test-viewers: test-setup ## the output formats in their consumers, also at 100,000 stacks
	/usr/bin/python3 -m pytest $(VIEWERS)

bench-page: ## time the flame graph page at 1,000 and 100,000 stacks, in Chromium
	@scripts/install-packages tests/packages/build.txt tests/packages/test.txt \
		tests/packages/viewers.txt
	@$(MAKE) -s $(PARALLEL) build/host/play
	@/usr/bin/python3 $(VIEWERS)/bench_page.py
