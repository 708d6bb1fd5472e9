# "make rpm" defines wtsample_version from the file VERSION.
Name:           wtsample
Version:        %{wtsample_version}
Release:        1%{?dist}
Summary:        Wall-clock profiler that sees every thread
License:        GPL-2.0-only
Source0:        wtsample-%{version}.tar.gz
ExclusiveArch:  x86_64 aarch64
BuildRequires:  gcc make binutils-devel elfutils-devel elfutils-debuginfod-client-devel
BuildRequires:  libunwind-devel libzstd-devel ncurses-devel xz-devel zlib-devel

%global debug_package %{nil}
%{!?_unitdir:%global _unitdir /usr/lib/systemd/system}

%description
A kernel module that samples every thread of a target, and its reader.

%package -n wtread
Summary:        Wall-clock profiler that sees every thread, sleeping ones too
Recommends:     wtsample-dkms elfutils-debuginfod-client

%description -n wtread
wtread shows where threads spend their time, on and off the CPU, and what they
wait for. Profiling needs the kernel module in wtsample-dkms. Reading a
recording does not.

%package dkms
Summary:        Kernel module of the wtread wall-clock profiler
BuildArch:      noarch
Requires:       dkms gcc make
Requires(preun): dkms

%description dkms
The source of wtsample.ko. DKMS builds it for each supported kernel whose
headers are installed, and says why it skips any other.

%prep
%setup -q

%build
%make_build wtread CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}"

%install
make install DESTDIR=%{buildroot} PREFIX=%{_prefix} UNITDIR=%{_unitdir}

%post -n wtread
if [ "$1" != 1 ] && [ -d /run/systemd/system ]; then
	systemctl daemon-reload || :
fi

%preun -n wtread
if [ "$1" = 0 ] && [ -d /run/systemd/system ]; then
	systemctl stop 'wtread@*.service' || :
fi

# After the transaction, so that an upgrade's old version has been removed.
%posttrans dkms
/usr/src/wtsample-%{version}/packaging/dkms-install || :

%preun dkms
dkms remove wtsample/%{version} --all || :
rm -rf /var/lib/wtsample
if [ "$1" = 0 ] && [ -d /sys/module/wtsample ]; then
	[ ! -d /run/systemd/system ] || systemctl stop 'wtread@*.service' || :
	rmmod wtsample || :
fi

%files -n wtread
%license LICENSE
%doc README.md docs/*.md
%{_bindir}/wtread
%{_mandir}/man1/wtread.1*
%{_datadir}/bash-completion/completions/wtread
%{_unitdir}/wtread@.service

%files dkms
%license LICENSE
/usr/src/wtsample-%{version}
/etc/kernel/header_postinst.d/39-wtsample
/etc/kernel/postinst.d/39-wtsample
/usr/lib/kernel/install.d/39-wtsample.install
