/* SPDX-License-Identifier: GPL-2.0 */
/* Requests to /dev/wtsample, with each refusal turned into its cause and remedy. */
#ifndef WT_RING_DEVICE_H
#define WT_RING_DEVICE_H

#include <stdint.h>

#include "base/error.h"
#include "wtsample.h"

struct device {
	int fd;
	struct wts_info info;
};

/* Opens the device and makes sure that the module speaks our ABI. */
int device_open(struct device *device, struct error *err);
/* Ends any capture, once its ring is unmapped too. May be repeated. */
void device_close(struct device *device);

/* Fills in request->size; the module fills in the fields that the ABI marks "out". */
int device_start(struct device *device, struct wts_start *request, struct error *err);
/* Ends a WTS_START_HOLD, and fills in request->start_ns. */
int device_begin(struct device *device, struct wts_start *request, struct error *err);
/* Asks for the END record. */
void device_stop(struct device *device);
void device_set_cgroup(struct device *device, int cgroup_fd);
/* The module must have WTS_FEATURE_GAPS. */
void device_charge(struct device *device, uint64_t cpu_ns);
/* The module must have WTS_FEATURE_PATTERNS. Fills in request->size; 0 if the pattern was taken. */
int device_teach(struct device *device, struct wts_teach *request);
/*
 * Reads a target's memory, on any thread; see struct wts_read. Fills in request->size. 0, or -1 and
 * errno: ENOTTY from a module without WTS_FEATURE_READ.
 */
int device_read_memory(struct device *device, struct wts_read *request);
int device_stats(struct device *device, struct wts_stats *stats, struct error *err);

/* A descriptor for a MAP or SPACE record's handle, for the caller to close; or -1 and errno. */
int device_open_handle(struct device *device, uint64_t handle);

#endif
