/* SPDX-License-Identifier: GPL-2.0 */
/* Why a whole stack may have a wrong name, or lack an inlined method. */
#ifndef WT_SYMBOLS_DOUBT_H
#define WT_SYMBOLS_DOUBT_H

/* Recordings store these numbers, so add new ones at the end. */
enum doubt {
	DOUBT_FOLDED,
	DOUBT_MAP_REUSED,
	DOUBT_MAP_LATE,
	DOUBT_JAVA_INLINED,
	DOUBT_JAVA_REUSED,
	DOUBT_COUNT,
};

/* A constant line with the cause and the remedy. */
const char *doubt_advice(enum doubt doubt);

#endif
