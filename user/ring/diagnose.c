// SPDX-License-Identifier: GPL-2.0
#include "ring/diagnose.h"

#include <errno.h>
#include <glob.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/klog.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/memory.h"
#include "wtsample.h"

/* From syslog(2); no header has them. */
#define SYSLOG_ACTION_READ_ALL 3
#define SYSLOG_ACTION_SIZE_BUFFER 10

#define LOCKDOWN "/sys/kernel/security/lockdown"
#define SIGNATURE_MARK "~Module signature appended~\n"

/* For the caller to free, or NULL. */
static char *first_line(const struct diagnose_machine *machine, const char *file)
{
	AUTO_FREE char *path = xasprintf("%s%s", machine->root, file);
	FILE *stream = fopen(path, "re");
	char line[768];
	bool found;

	if (!stream)
		return NULL;
	found = fgets(line, sizeof(line), stream);
	fclose(stream);
	return found ? xasprintf("%.*s", (int)strcspn(line, "\n"), line) : NULL;
}

static bool first_line_has(const struct diagnose_machine *machine, const char *file,
			   const char *text)
{
	AUTO_FREE char *line = first_line(machine, file);

	return line && strstr(line, text);
}

/* The cause and remedy that packaging/dkms-install gave, for the caller to free, or NULL. */
static char *why_skipped(const struct diagnose_machine *machine)
{
	AUTO_FREE char *file = xasprintf("/var/lib/wtsample/%s.skipped", machine->release);

	return first_line(machine, file);
}

/* The first path that matches, for the caller to free, or NULL. */
static char *find(const struct diagnose_machine *machine, const char *pattern)
{
	AUTO_FREE char *rooted = xasprintf("%s%s", machine->root, pattern);
	char *path = NULL;
	glob_t matches;

	if (!glob(rooted, GLOB_BRACE, NULL, &matches))
		path = xstrdup(matches.gl_pathv[0]);
	globfree(&matches);
	return path;
}

static bool exists(const struct diagnose_machine *machine, const char *pattern)
{
	AUTO_FREE char *path = find(machine, pattern);

	return path;
}

/* DKMS's destination differs by distribution, and the file may be compressed. */
static char *find_module(const struct diagnose_machine *machine, const char *release)
{
	AUTO_FREE char *pattern =
		xasprintf("/lib/modules/%s/{,*/,*/*/,kernel/*/*/}wtsample.ko*", release);

	return find(machine, pattern);
}

/* False too if we cannot tell, as for a compressed file. */
static bool is_unsigned(const char *path)
{
	char end[sizeof(SIGNATURE_MARK) - 1];
	FILE *stream;
	bool is_signed;

	if (strcmp(strrchr(path, '.'), ".ko") != 0)
		return false;
	stream = fopen(path, "re");
	if (!stream)
		return false;
	is_signed = !fseek(stream, -(long)sizeof(end), SEEK_END) &&
		    fread(end, sizeof(end), 1, stream) && !memcmp(end, SIGNATURE_MARK, sizeof(end));
	fclose(stream);
	return !is_signed;
}

/* The kernel's messages do not name the module, so this is only evidence that ours was refused. */
static bool log_shows_rejection(const char *log)
{
	static const char *const messages[] = {
		"unsigned module loading is restricted",
		"unsigned module is rejected",
		"module with unavailable key is rejected",
		"module with unsupported crypto is rejected",
	};

	for (size_t i = 0; i < ARRAY_SIZE(messages); i++) {
		if (strstr(log, messages[i]))
			return true;
	}
	return false;
}

static bool enforces_signatures(const struct diagnose_machine *machine)
{
	return first_line_has(machine, "/sys/module/module/parameters/sig_enforce", "Y") ||
	       first_line_has(machine, LOCKDOWN, "[integrity]");
}

static bool is_installed_for_others(const struct diagnose_machine *machine)
{
	AUTO_FREE char *other = find_module(machine, "*");

	return other || exists(machine, "{/var/lib/dkms/wtsample,/usr/src/wtsample-*/dkms.conf}");
}

int diagnose_lockdown(struct error *err)
{
	return error_set(
		err,
		"the kernel is locked down in confidentiality mode, which forbids sampling; boot with lockdown=integrity");
}

int diagnose_absence(const struct diagnose_machine *machine, struct error *err)
{
	AUTO_FREE char *module = find_module(machine, machine->release);
	AUTO_FREE char *skipped = why_skipped(machine);
	bool enforced = enforces_signatures(machine);

	if (first_line_has(machine, LOCKDOWN, "[confidentiality]"))
		return diagnose_lockdown(err);
	if (exists(machine, "/sys/module/wtsample"))
		return error_set(
			err,
			"the module is loaded, but " WTS_DEVICE
			" is missing here; run wtread on the host, or pass the device into this container");
	if (!module && skipped)
		return error_set(err, "the wtsample module is not built for this kernel, %s: %s",
				 machine->release, skipped);
	if (!module && is_installed_for_others(machine))
		return error_set(
			err,
			"the wtsample module is not built for this kernel, %s; install its headers (linux-headers-%s, or kernel-devel), then run: sudo dkms autoinstall && sudo modprobe wtsample",
			machine->release, machine->release);
	if (first_line_has(machine, "/proc/sys/kernel/modules_disabled", "1"))
		return error_set(
			err,
			"the wtsample module is not loaded, and kernel.modules_disabled forbids loading it now; list it in /etc/modules-load.d and reboot");
	if (log_shows_rejection(machine->kernel_log) || (enforced && module && is_unsigned(module)))
		return error_set(
			err,
			"signature rejected: this kernel loads only modules signed with a key that it trusts; sign wtsample.ko and enrol the key (mokutil --import), then load it");
	return error_set(
		err, "the wtsample module is not loaded; run: %s%s",
		module ? "sudo modprobe wtsample" :
			 "sudo insmod wtsample.ko (make builds it), or install wtsample-dkms",
		enforced ? " (this kernel requires a trusted signature)" : "");
}

static char *read_kernel_log(void)
{
	int size = klogctl(SYSLOG_ACTION_SIZE_BUFFER, NULL, 0);
	char *log = xcalloc(size > 0 ? (size_t)size + 1 : 1, 1);

	if (size > 0 && klogctl(SYSLOG_ACTION_READ_ALL, log, size) < 0)
		log[0] = '\0';
	return log;
}

static int diagnose_this_machine(struct error *err)
{
	AUTO_FREE char *log = read_kernel_log();
	struct utsname names = {};

	uname(&names);
	return diagnose_absence(&(struct diagnose_machine){ "", names.release, log }, err);
}

int diagnose_open_failure(int error, struct error *err)
{
	switch (error) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return diagnose_this_machine(err);
	case EACCES:
	case EPERM:
		return error_set(
			err, "no permission to open " WTS_DEVICE "; %s",
			geteuid() ?
				"run wtread with sudo" :
				"allow the device in this container or service (DeviceAllow=" WTS_DEVICE
				" rw)");
	default:
		return error_set(err,
				 "cannot open " WTS_DEVICE ": %s; see the kernel's log (dmesg)",
				 strerror(error));
	}
}
