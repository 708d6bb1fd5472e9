# SPDX-License-Identifier: GPL-2.0
# The source archive and the packages, which are built from that archive. All end up in build/dist.

MAINTAINER ?= The wtsample authors <wtsample@example.org>
NAME = wtsample-$(VERSION)
ARCHIVE = build/dist/$(NAME).tar.gz
SOURCE_DATE_EPOCH ?= $(shell [ -e .git ] && git log -1 --format=%ct || stat -c %Y VERSION)

# An unpacked archive has no git to ask, but holds nothing else that is not ignored.
LIST_SOURCES = if [ -e .git ]; then git ls-files; else \
	rsync -rn --out-format=%n --exclude-from=.gitignore ./ build/none | grep -v '/$$'; fi

.PHONY: dist deb rpm test-packages test-headers
dist: ## the source archive, in build/dist
	@mkdir -p build/dist
	$(LIST_SOURCES) | LC_ALL=C sort | tar -c -T - --transform 's|^|$(NAME)/|S' --owner=0 --group=0 \
		--numeric-owner --mode=go=rX --mtime=@$(SOURCE_DATE_EPOCH) -I 'gzip -9n' -f $(ARCHIVE)

deb: dist ## wtread and wtsample-dkms for Debian, in build/dist (MAINTAINER)
	@scripts/install-packages tests/packages/build.txt tests/packages/long/deb.txt
	$(RM) -r build/deb
	mkdir -p build/deb
	tar -xf $(ARCHIVE) -C build/deb
	cp -r build/deb/$(NAME)/packaging/debian build/deb/$(NAME)
	sed -i 's|^Maintainer:.*|Maintainer: $(MAINTAINER)|' build/deb/$(NAME)/debian/control
	printf '%s\n\n  * %s\n\n -- %s  %s\n' 'wtsample ($(VERSION)) unstable; urgency=medium' \
		'Version $(VERSION).' '$(MAINTAINER)' "$$(date -uR -d @$(SOURCE_DATE_EPOCH))" \
		>build/deb/$(NAME)/debian/changelog
	cd build/deb/$(NAME) && env -u MAKEFLAGS -u MAKELEVEL dpkg-buildpackage -b --no-sign
	cp build/deb/wtread_*.deb build/deb/wtsample-dkms_*.deb build/dist

# Only an RPM system's database knows the build dependencies.
rpm: dist ## the same as RPM packages
	@scripts/install-packages tests/packages/build.txt tests/packages/long/rpm.txt
	$(RM) -r build/rpm
	env -u MAKEFLAGS -u MAKELEVEL rpmbuild -bb $(if $(wildcard /etc/debian_version),--nodeps) \
		-D '_topdir $(CURDIR)/build/rpm' -D '_sourcedir $(CURDIR)/build/dist' \
		-D 'wtsample_version $(VERSION)' packaging/wtsample.spec
	cp build/rpm/RPMS/*/*.rpm build/dist

test-packages: ## build the packages, and take them through their life in a Debian guest
	@scripts/install-packages \
		$(patsubst %,tests/packages/%.txt,build vm test long/deb long/rpm long/packaging)
	/usr/bin/python3 -m pytest -v tests/packaging

# A Debian suite and its flavours: the versions, compilers and configurations that no guest boots.
HEADERS_x86_64 = 'bullseye cloud-amd64 rt-amd64' 'bookworm cloud-amd64 rt-amd64' \
	'trixie cloud-amd64' 'forky amd64' 'trixie-backports cloud-amd64 rt-amd64'
HEADERS_arm64 = 'bookworm cloud-arm64' 'trixie cloud-arm64' 'forky arm64' \
	'trixie-backports rt-arm64'

test-headers: ## compile the module against more of Debian's kernels, without booting them
	@scripts/install-packages tests/packages/vm.txt
	@printf '%s\n' $(HEADERS_$(WTSAMPLE_ARCH)) | xargs -L 1 tests/packaging/build-against
