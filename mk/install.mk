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
# Named to run before DKMS's own hooks: Debian's two, and kernel-install's.
KERNEL_HOOKS = /etc/kernel/postinst.d/39-wtsample /etc/kernel/header_postinst.d/39-wtsample \
	/usr/lib/kernel/install.d/39-wtsample.install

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
	@for file in $(MODULE_SOURCES) dkms.conf packaging/dkms-install; do \
		mode=644; [ ! -x $$file ] || mode=755; \
		install -D -m $$mode $$file '$(DKMS_SOURCE)'/$$file || exit; done
	sed -i 's/^PACKAGE_VERSION=.*/PACKAGE_VERSION="$(VERSION)"/' '$(DKMS_SOURCE)/dkms.conf'
	@for hook in $(KERNEL_HOOKS); do mkdir -p '$(DESTDIR)'$${hook%/*} && \
		ln -sf /usr/src/wtsample-$(VERSION)/packaging/dkms-install '$(DESTDIR)'$$hook || exit; done
ifeq ($(DESTDIR),)
	MAKEFLAGS= '$(DKMS_SOURCE)/packaging/dkms-install'
	@$(REMOVE_OTHER_VERSIONS)
	@echo "Installed. Load the module with: modprobe wtsample"
endif

DKMS_REMOVE = [ ! -e /var/lib/dkms/wtsample/$(VERSION) ] || dkms remove wtsample/$(VERSION) --all
# A package's files are left to its package manager.
REMOVE_OTHER_VERSIONS = for link in /var/lib/dkms/wtsample/*/source; do \
	version=$$(basename $${link%/*}); source=/usr/src/wtsample-$$version; \
	[ $$version != $(VERSION) ] || continue; \
	dkms remove wtsample/$$version --all || exit; \
	{ dpkg -S $$source || rpm -qf $$source; } >/dev/null 2>&1 || $(RM) -r $$source; done

uninstall: ## undo install
ifeq ($(DESTDIR),)
	$(DKMS_REMOVE)
endif
	$(RM) -r '$(DKMS_SOURCE)' '$(DESTDIR)/var/lib/wtsample' $(KERNEL_HOOKS:%='$(DESTDIR)%')
	$(RM) '$(INSTALLED_READER)' '$(INSTALLED_MANUAL)' '$(INSTALLED_COMPLETION)' '$(INSTALLED_UNIT)'
