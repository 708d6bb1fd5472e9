// SPDX-License-Identifier: GPL-2.0
#include "device.h"

#include <linux/capability.h>
#include <linux/file.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/poll.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "base/params.h"
#include "capture/capture.h"
#include "capture/recipes.h"
#include "sample/ranges.h"

#define KNOWN_FLAGS \
	((WTS_START_WAKERS * 2 - 1) | WTS_START_SEQUEL | WTS_START_HOLD | WTS_START_MOVED_CODE)

/* No mutex: mmap would take it under mmap_lock, and a request would fault under it. */
struct client {
	atomic_t claimed; /* by the one START that may proceed */
	struct wts_capture *capture; /* set once, and lives until release */
	wait_queue_head_t readers;
};

static struct wts_capture *capture_of(struct file *file)
{
	struct client *client = file->private_data;

	return smp_load_acquire(&client->capture); /* pairs with start() */
}

/* Asked at each use, since a descriptor can be passed to anyone. */
static enum wts_refusal refusal(void)
{
	if (!capable(CAP_SYS_ADMIN) && !(capable(CAP_PERFMON) && capable(CAP_SYS_PTRACE)))
		return WTS_REFUSED_CAPABILITY;
	if (security_locked_down(LOCKDOWN_PERF))
		return WTS_REFUSED_LOCKDOWN;
	return WTS_REFUSED_OTHER;
}

/* least is the size of the argument's first version. Returns the size that both sides know. */
static int fetch_grown(void *argument, u32 least, u32 size, const void __user *from)
{
	u32 given;

	if (get_user(given, (const u32 __user *)from))
		return -EFAULT;
	if (given < least)
		return -EINVAL;
	if (given > PAGE_SIZE)
		return -E2BIG;
	return copy_struct_from_user(argument, size, from, given) ?: min(given, size);
}

static int fetch(void *argument, u32 size, const void __user *from)
{
	return min(fetch_grown(argument, size, size, from), 0);
}

static long info(void __user *user)
{
	struct wts_info info;
	int error = fetch(&info, sizeof(info), user);

	if (error)
		return error;
	info = (struct wts_info){
		.size = sizeof(info),
		.abi = WTS_ABI,
		.features = (wts_events_available() ? WTS_FEATURE_EVENTS : 0) |
			    (wts_in_confidential_guest() ? 0 : WTS_FEATURE_PATTERNS) |
			    WTS_FEATURE_GAPS | WTS_FEATURE_CHAINS | WTS_FEATURE_READ |
			    WTS_FEATURE_RECIPES | WTS_FEATURE_SEQUEL | WTS_FEATURE_MOVED_CODE,
		.max_ring_size = (u64)READ_ONCE(wts_max_ring_mb) << 20,
		.max_captures = READ_ONCE(wts_max_captures),
		.max_threads = READ_ONCE(wts_max_threads),
		.cpu_percent = READ_ONCE(wts_cpu_percent),
	};
	strscpy(info.version, wts_version, sizeof(info.version));
	return copy_to_user(user, &info, sizeof(info)) ? -EFAULT : 0;
}

static bool start_is_valid(const struct wts_start *request)
{
	u32 scopes = WTS_START_ALL | WTS_START_CGROUP | WTS_START_KERNEL_THREADS;
	u32 needed =
		(request->flags & (WTS_START_OUTSIDE | WTS_START_WAKERS) ? WTS_START_CHAINS : 0) |
		(request->flags & WTS_START_CHAINS ? WTS_START_STATES : 0);

	return !(needed & ~request->flags) && !(request->flags & ~KNOWN_FLAGS) &&
	       request->frequency >= 1 && request->frequency <= WTS_MAX_FREQUENCY &&
	       request->stack_size <= WTS_MAX_STACK_SIZE &&
	       request->ring_size >= WTS_MIN_RING_SIZE && request->nr_pids <= WTS_MAX_PIDS &&
	       (request->nr_pids || (request->flags & scopes));
}

static int start(struct client *client, struct wts_start *request)
{
	struct wts_capture *capture;

	request->culprit = 0;
	request->refusal = refusal();
	if (request->refusal)
		return -EPERM;
	if (!start_is_valid(request))
		return -EINVAL;
	if (atomic_xchg(&client->claimed, 1))
		return -EALREADY;
	capture = wts_capture_create(request, &client->readers);
	if (IS_ERR(capture)) {
		atomic_set(&client->claimed, 0);
		return PTR_ERR(capture);
	}
	smp_store_release(&client->capture, capture); /* pairs with capture_of() */
	return 0;
}

static long start_request(struct client *client, void __user *user)
{
	struct wts_start request;
	int error = fetch(&request, sizeof(request), user);

	if (error)
		return error;
	error = start(client, &request);
	return copy_to_user(user, &request, sizeof(request)) ? -EFAULT : error;
}

static long open_handle(struct wts_capture *capture, void __user *user)
{
	struct wts_open request;
	struct file *file;
	int fd = fetch(&request, sizeof(request), user);

	if (fd)
		return fd;
	if (request.reserved)
		return -EINVAL;
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	file = wts_handles_open(&capture->handles, request.handle);
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	fd_install(fd, file);
	return fd;
}

static long set_cgroup(struct wts_capture *capture, void __user *user)
{
	struct wts_cgroup request;
	int error = fetch(&request, sizeof(request), user);

	return error ?: wts_target_offer_cgroup(&capture->target, request.cgroup_fd);
}

static long stats(struct wts_capture *capture, void __user *user)
{
	struct wts_stats stats;
	int size = fetch_grown(&stats, WTS_STATS_FIRST_SIZE, sizeof(stats), user);

	if (size < 0)
		return size;
	stats = data_race(capture->stats);
	stats.size = size;
	stats.cpu_ns += atomic64_read(&capture->read_ns);
	return copy_to_user(user, &stats, size) ? -EFAULT : 0;
}

static long teach(struct wts_capture *capture, void __user *user)
{
	struct wts_teach request;

	return fetch(&request, sizeof(request), user) ?:
		       wts_patterns_offer(&capture->patterns, &request);
}

static long charge(struct wts_capture *capture, void __user *user)
{
	struct wts_charge request;
	int error = fetch(&request, sizeof(request), user);

	if (error || request.reserved)
		return error ?: -EINVAL;
	WRITE_ONCE(capture->budget.offered_reader_ns,
		   request.cpu_ns + atomic64_read(&capture->read_ns));
	return 0;
}

static long read_ranges(struct wts_capture *capture, void __user *user)
{
	struct wts_read request;
	int error = fetch(&request, sizeof(request), user);

	error = error ?: wts_ranges_read(&capture->spaces.loans, &request, &capture->read_ns);
	return error ?: copy_to_user(user, &request, sizeof(request)) ? -EFAULT : 0;
}

static long set_recipe(struct wts_capture *capture, void __user *user)
{
	struct wts_recipe request;

	return fetch(&request, sizeof(request), user) ?:
		       wts_loans_set_recipe(&capture->spaces.loans, &request);
}

static long begin(struct wts_capture *capture, void __user *user)
{
	struct wts_begin request;
	int error = fetch(&request, sizeof(request), user);

	if (error || request.reserved)
		return error ?: -EINVAL;
	error = wts_recipes_begin(capture);
	if (error)
		return error;
	request.start_ns = capture->ticker.start_ns;
	return copy_to_user(user, &request, sizeof(request)) ? -EFAULT : 0;
}

static long device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct wts_capture *capture = capture_of(file);
	void __user *user = (void __user *)argument;

	if (command == WTS_IOC_INFO)
		return info(user);
	if (command == WTS_IOC_START)
		return start_request(file->private_data, user);
	if (command < WTS_IOC_STOP || command > WTS_IOC_BEGIN)
		return -ENOTTY;
	if (refusal())
		return -EPERM;
	if (!capture)
		return -ENXIO;

	switch (command) {
	case WTS_IOC_STOP:
		if (argument)
			return -EINVAL;
		wts_capture_stop(capture);
		return 0;
	case WTS_IOC_OPEN:
		return open_handle(capture, user);
	case WTS_IOC_CGROUP:
		return set_cgroup(capture, user);
	case WTS_IOC_TEACH:
		return teach(capture, user);
	case WTS_IOC_CHARGE:
		return charge(capture, user);
	case WTS_IOC_RECIPE:
		return set_recipe(capture, user);
	case WTS_IOC_BEGIN:
		return begin(capture, user);
	case WTS_IOC_READ:
		return read_ranges(capture, user);
	default:
		return stats(capture, user);
	}
}

static int device_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct wts_capture *capture = capture_of(file);

	if (refusal())
		return -EPERM;
	return capture ? wts_ring_mmap(&capture->ring, vma) : -ENXIO;
}

static __poll_t device_poll(struct file *file, poll_table *table)
{
	struct client *client = file->private_data;
	struct wts_capture *capture = capture_of(file);

	poll_wait(file, &client->readers, table);
	if (!capture)
		return EPOLLERR;
	smp_mb(); /* pairs with wq_has_sleeper() in wts_ring_wake() */
	return wts_ring_readable(&capture->ring) ? EPOLLIN | EPOLLRDNORM : 0;
}

static int device_open(struct inode *inode, struct file *file)
{
	struct client *client = kzalloc(sizeof(*client), GFP_KERNEL_ACCOUNT);

	if (!client)
		return -ENOMEM;
	init_waitqueue_head(&client->readers);
	file->private_data = client;
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	struct client *client = file->private_data;

	if (client->capture)
		wts_capture_destroy(client->capture);
	kfree(client);
	return 0;
}

static const struct file_operations device_operations = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = device_mmap,
	.poll = device_poll,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "wtsample",
	.fops = &device_operations,
	.mode = 0600,
};

int wts_device_register(void)
{
	return misc_register(&device);
}

void wts_device_unregister(void)
{
	misc_deregister(&device);
}
