// SPDX-License-Identifier: GPL-2.0
/* Who may sample: the rules hold for whoever uses a descriptor, not for whoever opened it. */
#include <linux/capability.h>
#include <sched.h>
#include <sys/syscall.h>

#include "client.h"

#define NOBODY 65534
#define CAP(name) (1ULL << CAP_##name)

enum disguise {
	AS_ROOT,
	AS_NOBODY,
	IN_USER_NAMESPACE
};

static const struct caller {
	const char *name;
	uint64_t capabilities;
	enum disguise disguise;
	bool allowed;
} callers[] = {
	{ "root with CAP_SYS_ADMIN", CAP(SYS_ADMIN), AS_ROOT, true },
	{ "a user with CAP_PERFMON and CAP_SYS_PTRACE", CAP(PERFMON) | CAP(SYS_PTRACE), AS_NOBODY,
	  true },
	{ "root with all but CAP_SYS_ADMIN and CAP_PERFMON", ~(CAP(SYS_ADMIN) | CAP(PERFMON)),
	  AS_ROOT, false },
	{ "root with all but CAP_SYS_ADMIN and CAP_SYS_PTRACE", ~(CAP(SYS_ADMIN) | CAP(SYS_PTRACE)),
	  AS_ROOT, false },
	{ "a user", 0, AS_NOBODY, false },
	{ "a user namespace's root", ~0ULL, IN_USER_NAMESPACE, false },
};

static void become(const struct caller *caller)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	if (caller->disguise == AS_NOBODY)
		CHECK(!prctl(PR_SET_KEEPCAPS, 1) && !setuid(NOBODY));
	if (caller->disguise == IN_USER_NAMESPACE)
		CHECK(!unshare(CLONE_NEWUSER));
	CHECK(!syscall(SYS_capget, &header, sets));
	for (int i = 0; i < 2; i++)
		sets[i].effective = sets[i].permitted &= caller->capabilities >> 32 * i;
	CHECK(!syscall(SYS_capset, &header, sets));
	if (caller->disguise == AS_NOBODY)
		FAILS(open(WTS_DEVICE, O_RDONLY), EACCES);
}

static void expect_allowed(int fresh)
{
	struct wts_start request = own_request();
	struct client client;

	CHECK(!ioctl(fresh, WTS_IOC_START, &request));
	client_attach(&client, fresh, &request);
	client_read_samples(&client, 3);
	client_finish(&client);
	client_close(&client);
}

static void expect_refused(int fresh, int running, enum wts_refusal why)
{
	struct wts_open handle = { .size = sizeof(handle), .handle = 1 };
	struct wts_cgroup cgroup = { .size = sizeof(cgroup) };
	struct wts_stats stats = { .size = sizeof(stats) };
	struct wts_teach teach = { .size = sizeof(teach) };
	struct wts_charge charge = { .size = sizeof(charge) };
	struct wts_read memory = { .size = sizeof(memory), .space = 1 };
	struct wts_info info = { .size = sizeof(info) };
	struct wts_start request = own_request();

	CHECK(!ioctl(fresh, WTS_IOC_INFO, &info));
	FAILS(ioctl(fresh, WTS_IOC_START, &request), EPERM);
	EQUAL(request.refusal, why);
	FAILS(ioctl(running, WTS_IOC_STOP, 0), EPERM);
	FAILS(ioctl(running, WTS_IOC_OPEN, &handle), EPERM);
	FAILS(ioctl(running, WTS_IOC_CGROUP, &cgroup), EPERM);
	FAILS(ioctl(running, WTS_IOC_STATS, &stats), EPERM);
	for (unsigned long command = WTS_IOC_READ; command <= WTS_IOC_BEGIN; command++)
		FAILS(ioctl(running, command, &memory), EPERM);
	FAILS(ioctl(running, WTS_IOC_TEACH, &teach), EPERM);
	FAILS(ioctl(running, WTS_IOC_CHARGE, &charge), EPERM);
	FAILS(mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, running, 0), EPERM);
	FAILS(mmap(NULL, data_mapping_size(&request), PROT_READ, MAP_SHARED, running, PAGE), EPERM);
}

void check_capabilities(char **arguments)
{
	struct client client;

	client_start(&client, own_request());
	for (size_t i = 0; i < ARRAY_SIZE(callers); i++) {
		int fresh = open_device();
		pid_t child;

		fprintf(stderr, "as %s\n", callers[i].name);
		child = fork_child();
		if (!child) {
			become(&callers[i]);
			if (callers[i].allowed)
				expect_allowed(fresh);
			else
				expect_refused(fresh, client.fd, WTS_REFUSED_CAPABILITY);
			_exit(0);
		}
		await_success(child);
		close(fresh);
	}
	client_read_samples(&client, 20);
	client_finish(&client);
	client_close(&client);
}

static void lock_down(const char *mode)
{
	int fd = open("/sys/kernel/security/lockdown", O_WRONLY);

	CHECK(fd >= 0 && write(fd, mode, strlen(mode)) > 0 && !close(fd));
}

/* Only a reboot undoes this. */
void check_lockdown(char **arguments)
{
	int opened_before = open_device();
	struct client client;

	lock_down("integrity");
	expect_allowed(open_device());
	client_start(&client, own_request());
	lock_down("confidentiality");
	expect_refused(opened_before, client.fd, WTS_REFUSED_LOCKDOWN);
	expect_refused(open_device(), client.fd, WTS_REFUSED_LOCKDOWN);
	client_close(&client);
}
