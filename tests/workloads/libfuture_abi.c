// SPDX-License-Identifier: GPL-2.0
/* Preloaded into wtread, makes the module seem to be from a release with the next ABI. */
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "../../include/wtsample.h"

int ioctl(int fd, unsigned long request, ...)
{
	struct wts_info *info;
	va_list arguments;
	long result;

	va_start(arguments, request);
	info = va_arg(arguments, void *);
	va_end(arguments);
	result = syscall(SYS_ioctl, fd, request, info);
	if (!result && request == WTS_IOC_INFO)
		info->abi++;
	return (int)result;
}
