/* SPDX-License-Identifier: GPL-2.0 */
/* The kernel's tracepoints by name, since few are exported. Process context. */
#ifndef WTS_TRACEPOINTS_H
#define WTS_TRACEPOINTS_H

#include <linux/tracepoint.h>

struct wts_tracepoint_search {
	const char *name;
	struct tracepoint *found;
};

static inline void wts_tracepoint_match(struct tracepoint *tracepoint, void *data)
{
	struct wts_tracepoint_search *search = data;

	if (tracepoint->name[0] == search->name[0] && !strcmp(tracepoint->name, search->name))
		search->found = tracepoint;
}

static inline struct tracepoint *wts_tracepoint_find(const char *name)
{
	struct wts_tracepoint_search search = { name };

	if (IS_ENABLED(CONFIG_TRACEPOINTS))
		for_each_kernel_tracepoint(wts_tracepoint_match, &search);
	return search.found;
}

/* NULL on failure. */
static inline struct tracepoint *wts_tracepoint_attach(const char *name, void *probe, void *data)
{
	struct tracepoint *tracepoint = wts_tracepoint_find(name);

	return tracepoint && !tracepoint_probe_register(tracepoint, probe, data) ? tracepoint :
										   NULL;
}

/* Takes NULL too. The probe can run until tracepoint_synchronize_unregister(). */
static inline void wts_tracepoint_detach(struct tracepoint *tracepoint, void *probe, void *data)
{
	if (IS_ENABLED(CONFIG_TRACEPOINTS) && tracepoint)
		tracepoint_probe_unregister(tracepoint, probe, data);
}

#endif
