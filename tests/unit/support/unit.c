// SPDX-License-Identifier: GPL-2.0
#include "support/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <time.h>

#include "base/vec.h"

int unit_top;
static VEC(struct CMUnitTest) tests;

void assert_says(const char *text, const char *phrase)
{
	if (!strstr(text, phrase))
		fail_msg("'%s' does not say '%s'", text, phrase);
}

static int enter_directory(void **state)
{
	/* In memory, since every output file is synced. */
	*state = xasprintf("%s/wtread-test.XXXXXX", access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
	setenv("TZ", "UTC", 1);
	tzset();
	if (!mkdtemp(*state) || chdir(*state))
		return -1;
	if (set_up)
		set_up();
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static int leave_directory(void **state)
{
	AUTO_FREE char *path = *state;

	if (tear_down)
		tear_down();
	return chdir("/") || nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void unit_add(const char *name, CMUnitTestFunction test)
{
	vec_push(&tests, (struct CMUnitTest){ name, test, enter_directory, leave_directory, NULL });
}

int main(void)
{
	unsetenv("DEBUGINFOD_URLS");
	unit_top = open(".", O_PATH | O_CLOEXEC);
	return _cmocka_run_group_tests("tests", tests.items, tests.count, NULL, NULL);
}
