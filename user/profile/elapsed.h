/* SPDX-License-Identifier: GPL-2.0 */
/* The part of the feed that tells listeners how long a thread, and its chain, stayed as it was. */
#ifndef PROFILE_ELAPSED_H
#define PROFILE_ELAPSED_H

#include "profile/listener.h"

/*
 * Call it before @thread changes. Its waiters are reported too, to listeners that follow chains;
 * and to all if its @identity changes, since every listener shows who a waiter's holder is.
 */
void elapsed_report(struct feed *feed, struct thread *thread, bool identity);

#endif
