/* SPDX-License-Identifier: GPL-2.0 */
/* Turns kernel addresses into ids, naming each in the ring once. Worker only. */
#ifndef WTS_KSYM_H
#define WTS_KSYM_H

#include <linux/kallsyms.h>

#include "base/ring.h"

struct wts_ksyms {
	struct wts_ksym_slot *slots;
	u32 count;
	bool reset; /* the next record says so */
	int modules_seen;
	unsigned long expires;
	char name[KSYM_SYMBOL_LEN];
};

int wts_ksyms_init(struct wts_ksyms *ksyms);
void wts_ksyms_deinit(struct wts_ksyms *ksyms);

/* Before each stack. True if all earlier ids are now void. */
bool wts_ksyms_renew_if_due(struct wts_ksyms *ksyms);
/* For one stack. False if the ring is full. */
bool wts_ksyms_intern(struct wts_ksyms *ksyms, struct wts_ring *ring,
		      const unsigned long *addresses, unsigned int count, u32 *ids);

/* For the module's life: an address can change its name when a module comes or goes. */
int wts_ksym_watch_modules(void);
void wts_ksym_unwatch_modules(void);

#endif
