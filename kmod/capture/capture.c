// SPDX-License-Identifier: GPL-2.0
#include "capture/capture.h"

#include <linux/log2.h>
#include <linux/vmalloc.h>

#include "base/params.h"
#include "capture/sweep.h"
#include "capture/worker.h"

#define PATTERN_BUCKET_BITS 14

static DEFINE_SPINLOCK(quota_lock);
static unsigned int nr_captures;
static u64 ring_bytes;

static int take_quota(struct wts_start *request)
{
	u64 limit = (u64)READ_ONCE(wts_max_ring_mb) << 20;
	int error = 0;

	if (request->ring_size <= limit)
		request->ring_size = roundup_pow_of_two(request->ring_size);
	spin_lock(&quota_lock);
	if (nr_captures >= READ_ONCE(wts_max_captures)) {
		request->refusal = WTS_REFUSED_CAPTURES;
		error = -EBUSY;
	} else if (request->ring_size > limit || ring_bytes + request->ring_size > limit) {
		request->refusal = WTS_REFUSED_RING_MEMORY;
		error = -ENOSPC;
	} else {
		nr_captures++;
		ring_bytes += request->ring_size;
	}
	spin_unlock(&quota_lock);
	return error;
}

static void return_quota(u64 ring_size)
{
	spin_lock(&quota_lock);
	nr_captures--;
	ring_bytes -= ring_size;
	spin_unlock(&quota_lock);
}

/* After this, wts_capture_destroy copes with any part of set_up having failed. */
static void init(struct wts_capture *capture, struct wts_start *request)
{
	request->stack_size = min_t(u64, request->stack_size, request->ring_size / 2);
	capture->flags = request->flags;
	capture->stack_size = request->stack_size;
	capture->ring.size = request->ring_size;
	capture->better_cpu = -1;
	capture->late_tick = WTS_NO_TICK;
	INIT_LIST_HEAD(&capture->backlog);
	INIT_LIST_HEAD(&capture->due);
	wts_ticker_init(&capture->ticker, request, wts_sweep_interrupt);
	wts_handles_init(&capture->handles, &capture->ring);
	wts_spaces_init(&capture->spaces, &capture->ring, &capture->handles);
	capture->spaces.seeks_moved_code = request->flags & WTS_START_MOVED_CODE;
}

static int set_up(struct wts_capture *capture, struct wts_start *request,
		  wait_queue_head_t *readers)
{
	int error = wts_target_init(&capture->target, request, &capture->threads, &capture->stats);

	error = error ?: wts_ring_init(&capture->ring, request->ring_size, readers);
	error = error ?:
			wts_kernel_stacks_init(&capture->kernel_stacks,
					       capture->flags & WTS_START_CHECK);
	error = error ?: wts_patterns_init(&capture->patterns, PATTERN_BUCKET_BITS);
	error = error ?: wts_threads_init(&capture->threads);
	error = error ?:
			wts_oncpu_init(&capture->oncpu, capture->flags, capture->stack_size,
				       &capture->patterns);
	error = error ?: wts_chains_init(capture);
	/* Listen before scanning, so that no thread is born between the two. */
	if (!(capture->flags & WTS_START_ONCE))
		error = error ?: wts_events_init(&capture->target.events, &capture->target);
	error = error ?: wts_target_scan(&capture->target);
	return error ?: wts_worker_start(capture);
}

struct wts_capture *wts_capture_create(struct wts_start *request, wait_queue_head_t *readers)
{
	struct wts_capture *capture;
	int error = take_quota(request);

	if (error)
		return ERR_PTR(error);
	capture = __vmalloc(sizeof(*capture), WTS_GFP | __GFP_ZERO);
	if (!capture) {
		return_quota(request->ring_size);
		return ERR_PTR(-ENOMEM);
	}
	init(capture, request);
	error = set_up(capture, request, readers);
	if (error) {
		wts_capture_destroy(capture);
		return ERR_PTR(error);
	}
	request->start_ns = capture->flags & WTS_START_HOLD ? 0 : capture->ticker.start_ns;
	return capture;
}

void wts_capture_stop(struct wts_capture *capture)
{
	if (xchg(&capture->stopping, true))
		return;
	wts_placement_demote(&capture->placement);
	wake_up_process(capture->worker);
}

void wts_capture_detach(struct wts_capture *capture)
{
	wts_events_deinit(&capture->target.events);
	wts_oncpu_deinit(&capture->oncpu);
	wts_chains_deinit(&capture->chains);
	wts_threads_deinit(&capture->threads, &capture->spaces);
}

/*
 * The worker goes first: it alone arms the timer, and it and the timer alone send interrupts. Then
 * nothing new can start, and detach waits for the tracepoint probes and interrupts under way. The
 * threads let go of their spaces, those of their handles, and the reaper of handles reads the ring.
 */
void wts_capture_destroy(struct wts_capture *capture)
{
	wts_worker_stop(capture);
	wts_capture_detach(capture);
	wts_spaces_deinit(&capture->spaces);
	wts_handles_deinit(&capture->handles);
	wts_patterns_deinit(&capture->patterns);
	wts_kernel_stacks_deinit(&capture->kernel_stacks);
	wts_target_deinit(&capture->target);
	wts_ring_deinit(&capture->ring);
	return_quota(capture->ring.size);
	vfree(capture->copier);
	vfree(capture);
}
