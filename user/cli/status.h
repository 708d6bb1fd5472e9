/* SPDX-License-Identifier: GPL-2.0 */
/* Exit statuses. With a command they follow env and timeout, and leave the low ones to it. */
#ifndef WT_CLI_STATUS_H
#define WT_CLI_STATUS_H

enum status {
	STATUS_SUCCESS = 0,
	STATUS_FAILURE = 1,
	STATUS_USAGE = 2,
	STATUS_FAILURE_WITH_COMMAND = 125,
	STATUS_CANNOT_RUN = 126,
	STATUS_NOT_FOUND = 127,
	STATUS_SIGNAL_BASE = 128,
};

#endif
