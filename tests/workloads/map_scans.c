// SPDX-License-Identifier: GPL-2.0
/* Usage: map_scans PID. Prints how often the capture of that wtread has scanned mappings. */
#include <sys/ioctl.h>
#include <sys/pidfd.h>

#include "../../include/wtsample.h"
#include "workload.h"

int main(int argc, char **argv)
{
	struct wts_stats stats = { .size = sizeof(stats) };
	int process;

	CHECK(argc == 2);
	process = pidfd_open(atoi(argv[1]), 0);
	CHECK(process >= 0);
	for (int fd = 3; fd < 64; fd++) {
		if (!ioctl(pidfd_getfd(process, fd, 0), WTS_IOC_STATS, &stats)) {
			printf("%llu\n", stats.map_scans);
			return 0;
		}
	}
	CHECK(!"no capture is open");
}
