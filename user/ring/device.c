// SPDX-License-Identifier: GPL-2.0
#include "ring/device.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "ring/diagnose.h"

#define RELOAD "sudo rmmod wtsample && sudo modprobe wtsample"
#define PARAMETERS "/sys/module/wtsample/parameters/"

static int shake_hands(struct device *device, struct error *err)
{
	struct wts_info *info = &device->info;

	*info = (struct wts_info){ .size = sizeof(*info) };
	if (ioctl(device->fd, WTS_IOC_INFO, info))
		return error_set(
			err,
			"ABI mismatch: " WTS_DEVICE
			" does not answer the handshake (%m); load the module that came with this wtread: " RELOAD);
	info->version[sizeof(info->version) - 1] = '\0';
	if (info->abi == WTS_ABI)
		return 0;
	return error_set(
		err,
		"ABI mismatch: the loaded module %s speaks ABI %u, and wtread " WTREAD_VERSION
		" speaks ABI %u; %s",
		info->version, info->abi, WTS_ABI,
		info->abi < WTS_ABI ? "load the newer module: " RELOAD : "upgrade wtread");
}

int device_open(struct device *device, struct error *err)
{
	device->fd = open(WTS_DEVICE, O_RDWR | O_CLOEXEC | O_NOCTTY);
	if (device->fd < 0)
		return diagnose_open_failure(errno, err);
	if (shake_hands(device, err)) {
		device_close(device);
		return -1;
	}
	return 0;
}

void device_close(struct device *device)
{
	if (device->fd >= 0)
		close(device->fd);
	device->fd = -1;
}

static int explain_errno(struct error *err)
{
	switch (errno) {
	case ENOMEM:
		return error_set(
			err,
			"the kernel has no memory for the capture; try a smaller --buffer-size");
	case E2BIG:
	case EINVAL:
	case ENOTTY:
		return error_set(
			err,
			"the loaded module does not understand this request (%m); load the one that came with this wtread: " RELOAD);
	default:
		return error_set(err, "cannot start sampling: %m; see the kernel's log (dmesg)");
	}
}

static int explain_refusal(const struct wts_info *info, const struct wts_start *request,
			   struct error *err)
{
	switch (request->refusal) {
	case WTS_REFUSED_CAPABILITY:
		return error_set(
			err,
			"no permission: sampling needs CAP_SYS_ADMIN, or CAP_PERFMON with CAP_SYS_PTRACE, outside any user namespace; run wtread with sudo");
	case WTS_REFUSED_LOCKDOWN:
		return diagnose_lockdown(err);
	case WTS_REFUSED_NO_PROCESS:
		return error_set(
			err, "no such process: %d; give a live pid, numbered as ps shows it here",
			request->culprit);
	case WTS_REFUSED_KERNEL_THREAD:
		return error_set(err, "pid %d is a kernel thread; use --kernel-threads --thread %d",
				 request->culprit, request->culprit);
	case WTS_REFUSED_CGROUP:
		return error_set(
			err,
			"the module cannot use that cgroup; give --cgroup a live directory of the cgroup v2 hierarchy");
	case WTS_REFUSED_CAPTURES:
		return error_set(
			err,
			"the module's limit of %u captures at once is reached; stop another wtread, or raise " PARAMETERS
			"max_captures",
			info->max_captures);
	case WTS_REFUSED_RING_MEMORY:
		return error_set(
			err,
			"a ring of %llu KiB would pass the module's limit of %llu MiB for all rings; lower --buffer-size, or raise " PARAMETERS
			"max_ring_mb",
			request->ring_size >> 10, info->max_ring_size >> 20);
	default:
		return explain_errno(err);
	}
}

int device_start(struct device *device, struct wts_start *request, struct error *err)
{
	request->size = sizeof(*request);
	if (ioctl(device->fd, WTS_IOC_START, request))
		return explain_refusal(&device->info, request, err);
	return 0;
}

int device_begin(struct device *device, struct wts_start *request, struct error *err)
{
	struct wts_begin begin = { .size = sizeof(begin) };

	if (ioctl(device->fd, WTS_IOC_BEGIN, &begin))
		return explain_errno(err);
	request->start_ns = begin.start_ns;
	return 0;
}

void device_stop(struct device *device)
{
	ioctl(device->fd, WTS_IOC_STOP, NULL);
}

void device_set_cgroup(struct device *device, int cgroup_fd)
{
	struct wts_cgroup request = { .size = sizeof(request), .cgroup_fd = cgroup_fd };

	ioctl(device->fd, WTS_IOC_CGROUP, &request);
}

void device_charge(struct device *device, uint64_t cpu_ns)
{
	struct wts_charge request = { .size = sizeof(request), .cpu_ns = cpu_ns };

	ioctl(device->fd, WTS_IOC_CHARGE, &request);
}

int device_teach(struct device *device, struct wts_teach *request)
{
	request->size = sizeof(*request);
	return ioctl(device->fd, WTS_IOC_TEACH, request);
}

int device_read_memory(struct device *device, struct wts_read *request)
{
	request->size = sizeof(*request);
	return ioctl(device->fd, WTS_IOC_READ, request);
}

int device_stats(struct device *device, struct wts_stats *stats, struct error *err)
{
	*stats = (struct wts_stats){ .size = sizeof(*stats) };
	if (ioctl(device->fd, WTS_IOC_STATS, stats))
		return error_set(
			err, "cannot read the module's counters: %m; see the kernel's log (dmesg)");
	return 0;
}

int device_open_handle(struct device *device, uint64_t handle)
{
	struct wts_open request = { .size = sizeof(request), .handle = handle };

	return ioctl(device->fd, WTS_IOC_OPEN, &request);
}
