// SPDX-License-Identifier: GPL-2.0
#include <sys/stat.h>

#include "ring/diagnose.h"
#include "support/story.h"
#include "support/unit.h"

#define OURS "/lib/modules/6.1.0-9/updates/dkms/wtsample.ko"
#define SIGNED "code~Module signature appended~\n"
#define ENFORCE "/sys/module/module/parameters/sig_enforce"
#define LOCKDOWN "/sys/kernel/security/lockdown"
#define SKIPPED "/var/lib/wtsample/6.1.0-9.skipped"
#define REJECTED "<5>Loading of module with unavailable key is rejected\n"

static const struct {
	const char *files[4]; /* paths and their contents, in turn */
	const char *log;
	const char *expected;
} machines[] = {
	{ {}, "", "not loaded; run: sudo insmod" },
	{ { OURS, "code" }, "", "not loaded; run: sudo modprobe" },
	{ { "/lib/modules/6.1.0-9/extra/wtsample.ko.xz", "" },
	  "",
	  "not loaded; run: sudo modprobe" },
	{ { "/lib/modules/5.10.0/updates/wtsample.ko", "" },
	  "",
	  "not built for this kernel, 6.1.0-9" },
	{ { "/usr/src/wtsample-1.0/dkms.conf", "" }, REJECTED, "linux-headers-6.1.0-9" },
	{ { SKIPPED, "it is odd; use another\n", "/usr/src/wtsample-1.0/dkms.conf", "" },
	  "",
	  "not built for this kernel, 6.1.0-9: it is odd; use another" },
	{ { SKIPPED, "it was odd\n", OURS, "code" }, "", "not loaded; run: sudo modprobe" },
	{ { SKIPPED, "", "/usr/src/wtsample-1.0/dkms.conf", "" }, "", "linux-headers-6.1.0-9" },
	{ { "/var/lib/wtsample/6.1.0-8.skipped", "it is odd\n" }, "", "not loaded" },
	{ { OURS, "code", ENFORCE, "Y\n" }, "", "signature rejected" },
	{ { OURS, "code", LOCKDOWN, "none [integrity] confidentiality\n" },
	  "",
	  "signature rejected" },
	{ { OURS, SIGNED, ENFORCE, "Y\n" }, REJECTED, "signature rejected" },
	{ { OURS, SIGNED, ENFORCE, "Y\n" }, "", "not loaded" },
	{ { OURS, "code", LOCKDOWN, "[none] integrity confidentiality\n" }, "", "not loaded" },
	{ { OURS, SIGNED, LOCKDOWN, "none integrity [confidentiality]\n" }, "", "locked down" },
	{ { OURS, SIGNED, "/proc/sys/kernel/modules_disabled", "1\n" }, "", "modules_disabled" },
	{ { "/sys/module/wtsample/version", "1\n" }, "", "missing here" },
};

static void plant(const char *root, const char *file, const char *contents)
{
	AUTO_FREE char *path = xasprintf("%s%s", root, file);

	for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, 0700);
		*slash = '/';
	}
	story_save(path, contents, strlen(contents));
}

TEST(each_cause_is_told_apart)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		char root[] = "root-XXXXXX";
		struct diagnose_machine machine = { root, "6.1.0-9", machines[i].log };
		struct error err;

		assert_non_null(mkdtemp(root));
		for (size_t j = 0; j < 4 && machines[i].files[j]; j += 2)
			plant(root, machines[i].files[j], machines[i].files[j + 1]);
		assert_int_equal(diagnose_absence(&machine, &err), -1);
		if (!strstr(err.text, machines[i].expected))
			fail_msg("machine %zu: \"%s\" lacks \"%s\"", i, err.text,
				 machines[i].expected);
	}
}
