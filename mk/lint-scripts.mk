# SPDX-License-Identifier: GPL-2.0
# Static checks of the Python and the JavaScript.

LINT_PYTHON = $(sort $(filter %.py,$(LINT_FILES)) \
	$(shell grep -lIE '^#!/.*python3$$' $(LINT_FILES)))
# Debian 12's ESLint, 6.4, cannot parse ?. and ??.
ESLINT_PACKAGES = eslint@9.39.5 @eslint/js@9.39.5 globals@17.15.1

.PHONY: lint-python lint-javascript
lint-python:
	/usr/bin/python3 -m flake8 --max-line-length 100 $(LINT_PYTHON)
	/usr/bin/python3 -m mypy --strict --scripts-are-modules --no-error-summary \
		--cache-dir build/lint/mypy $(filter-out tests/%,$(LINT_PYTHON))

lint-javascript: build/eslint/installed
	NODE_PATH=build/eslint/node_modules build/eslint/node_modules/.bin/eslint --max-warnings 0 \
		$(filter %.js,$(LINT_FILES))

# build/npm/installed sees to it that there is an npm.
build/eslint/installed: mk/lint-scripts.mk | build/npm/installed
	@npm install --prefix $(@D) --ignore-scripts --no-audit --no-fund --no-update-notifier \
		--loglevel=error $(ESLINT_PACKAGES) >/dev/null
	@touch $@
