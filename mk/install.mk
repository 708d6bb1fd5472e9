# SPDX-License-Identifier: GPL-2.0
# Installing. With DESTDIR, files are only copied and DKMS is not called.

PREFIX ?= /usr/local
UNITDIR ?= $(PREFIX)/lib/systemd/system
DKMS_SOURCE = $(DESTDIR)/usr/src/wtsample-$(VERSION)
MODULE_SOURCES = Kbuild VERSION $(shell find kmod include -type f ! -name '.*' ! -name '*.o' \
	! -name '*.mod*' ! -name '*.probe' ! -name found.h)

INSTALLED_READER = $(DESTDIR)$(PREFIX)/bin/wtread
INSTALLED_MANUAL = $(DESTDIR)$(PREFIX)/share/man/man1/wtread.1
INSTALLED_COMPLETION = $(DESTDIR)$(PREFIX)/share/bash-completion/completions/wtread
INSTALLED_UNIT = $(DESTDIR)$(UNITDIR)/wtread@.service

.PHONY: install install-wtread install-module uninstall
install: install-wtread install-module ## wtread (PREFIX, DESTDIR), and the module through DKMS

install-wtread: wtread ## the reader, its manual page, completion and systemd unit
	install -D -m 755 wtread '$(INSTALLED_READER)'
	install -D -m 644 docs/wtread.1 '$(INSTALLED_MANUAL)'
	install -D -m 644 packaging/wtread.bash '$(INSTALLED_COMPLETION)'
	install -D -m 644 packaging/wtread@.service '$(INSTALLED_UNIT)'
	sed -i 's|/usr/bin/wtread|$(PREFIX)/bin/wtread|' '$(INSTALLED_UNIT)'

install-module:
ifeq ($(DESTDIR),)
	@command -v dkms >/dev/null || { echo "Installing the module needs root and the dkms" \
		"package. 'make install-wtread' installs the reader alone." >&2; exit 1; }
	$(DKMS_REMOVE)
endif
	$(RM) -r '$(DKMS_SOURCE)'
	@for file in $(MODULE_SOURCES) dkms.conf; do \
		mode=644; [ ! -x $$file ] || mode=755; \
		install -D -m $$mode $$file '$(DKMS_SOURCE)'/$$file || exit; done
	sed -i 's/^PACKAGE_VERSION=.*/PACKAGE_VERSION="$(VERSION)"/' '$(DKMS_SOURCE)/dkms.conf'
ifeq ($(DESTDIR),)
	MAKEFLAGS= dkms install wtsample/$(VERSION)
	@echo "Installed. Load the module with: modprobe wtsample"
endif

DKMS_REMOVE = [ ! -e /var/lib/dkms/wtsample/$(VERSION) ] || dkms remove wtsample/$(VERSION) --all

uninstall: ## undo install
ifeq ($(DESTDIR),)
	$(DKMS_REMOVE)
endif
	$(RM) -r '$(DKMS_SOURCE)'
	$(RM) '$(INSTALLED_READER)' '$(INSTALLED_MANUAL)' '$(INSTALLED_COMPLETION)' '$(INSTALLED_UNIT)'
