// SPDX-License-Identifier: GPL-2.0
#include "profile/place.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "profile/link.h"

#define SEPARATOR " + "
#define EPOLL_HEAD "anon_inode:[eventpoll]" SEPARATOR

/* Where Linux starts to pick the ports of outgoing connections, unless it is told otherwise. */
#define FIRST_EPHEMERAL_PORT 32768

static bool starts_with(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) == 0;
}

static enum place_kind kind_of(const char *text)
{
	static const struct {
		const char *start;
		enum place_kind kind;
	} kinds[] = {
		{ "futex ", PLACE_FUTEX },
		{ "tcp ", PLACE_LISTENER },
		{ "/dev/pts/", PLACE_TERMINAL },
		{ "/dev/tty", PLACE_TERMINAL },
		{ "/dev/console", PLACE_TERMINAL },
		{ "/", PLACE_FILE },
		{ "pipe:", PLACE_PIPE },
		{ "unix ", PLACE_UNIX },
		{ "udp ", PLACE_LISTENER },
		{ "mptcp ", PLACE_LISTENER },
		{ "sctp ", PLACE_LISTENER },
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (*text == *kinds[i].start && starts_with(text, kinds[i].start))
			return kinds[i].kind;
	return PLACE_OTHER;
}

/* "tcp LOCAL->REMOTE" becomes "tcp REMOTE", or "tcp HOST (a client of port N)". */
static void name_far_end(struct wait_place *place)
{
	char *arrow = strstr(place->text, "->"), *local = strchr(place->text, ' ') + 1;
	char *local_colon = arrow ? memrchr(place->text, ':', arrow - place->text) : NULL;
	char *remote_colon = arrow ? strrchr(arrow, ':') : NULL, *end;
	unsigned long local_port;

	if (!local_colon || !remote_colon || local > arrow)
		return;
	local_port = strtoul(local_colon + 1, NULL, 10);
	place->kind = PLACE_PEER;
	if (local_port < FIRST_EPHEMERAL_PORT &&
	    strtoul(remote_colon + 1, NULL, 10) >= FIRST_EPHEMERAL_PORT) {
		place->kind = PLACE_CLIENT;
		*remote_colon = '\0';
	}
	memmove(local, arrow + 2, strlen(arrow + 2) + 1);
	end = local + strlen(local);
	if (place->kind == PLACE_CLIENT)
		snprintf(end, place->text + sizeof(place->text) - end, " (a client of port %lu)",
			 local_port);
}

bool place_next(const char **object, const char *syscall, struct wait_place *place)
{
	const char *start = *object, *end;
	size_t length;

	if (!start || !*start)
		return false;
	if (*start == *EPOLL_HEAD && starts_with(start, EPOLL_HEAD))
		start += strlen(EPOLL_HEAD);
	end = strstr(start, SEPARATOR);
	if (end && !syscall_polls(syscall))
		end = NULL;
	*object = end ? end + strlen(SEPARATOR) : NULL;
	length = MIN(end ? (size_t)(end - start) : strlen(start), sizeof(place->text) - 1);
	memcpy(place->text, start, length);
	place->text[length] = '\0';
	place->kind = kind_of(place->text);
	if (place->kind == PLACE_LISTENER)
		name_far_end(place);
	return true;
}

/* A number is never found inside a longer one, so ":80" is not in ":8080". */
static bool contains(const char *text, const char *piece)
{
	size_t length = strlen(piece);

	for (const char *at = text; length && (at = strcasestr(at, piece)); at++)
		if (!(at > text && isdigit((unsigned char)at[-1]) && isdigit((unsigned char)*at)) &&
		    !(isdigit((unsigned char)at[length - 1]) && isdigit((unsigned char)at[length])))
			return true;
	return false;
}

static void set_place(struct wait_place *place, enum place_kind kind, const char *text)
{
	place->kind = kind;
	snprintf(place->text, sizeof(place->text), "%s", text);
}

static void generalise(struct wait_place *place)
{
	char *remark = strstr(place->text, " ("), *host = strchr(place->text, ' ');

	if (place->kind == PLACE_CLIENT && remark && host < remark)
		memmove(host, remark, strlen(remark) + 1);
	else if (place->kind == PLACE_PIPE)
		set_place(place, PLACE_PIPE, "a pipe");
	else if (starts_with(place->text, "unix socket:["))
		set_place(place, PLACE_UNIX, "a unix socket");
}

/*
 * A server's connection to a backend is in its set also between requests. So beside a listening
 * socket, peers count only while there is a client too.
 */
void place_summarise(const char *object, const char *syscall, struct wait_place *place)
{
	static const int ranks[PLACE_OTHER + 1] = {
		[PLACE_FILE] = 1,  [PLACE_FUTEX] = 1,	 [PLACE_PIPE] = 1,   [PLACE_UNIX] = 1,
		[PLACE_OTHER] = 2, [PLACE_TERMINAL] = 3, [PLACE_CLIENT] = 4, [PLACE_LISTENER] = 5,
	};
	char peers[sizeof(place->text)];
	struct wait_place member;
	bool has_client = false;
	size_t used = 0;

	place->kind = PLACE_NONE;
	*place->text = *peers = '\0';
	while (place_next(&object, syscall, &member)) {
		has_client |= member.kind == PLACE_CLIENT;
		if (member.kind == PLACE_PEER && !contains(peers, member.text) &&
		    used < sizeof(peers))
			used += snprintf(peers + used, sizeof(peers) - used, "%s%s",
					 used ? SEPARATOR : "", member.text);
		if (ranks[member.kind] > ranks[place->kind])
			set_place(place, member.kind, member.text);
	}
	if (used && (place->kind != PLACE_LISTENER || has_client))
		set_place(place, PLACE_PEER, peers);
	generalise(place);
}

static bool finds(const char *pattern, const char *text)
{
	const char *address = *text == '/' ? NULL : strchr(text, ' ');

	return contains(text, pattern) || fnmatch(pattern, text, FNM_CASEFOLD) == 0 ||
	       (address && fnmatch(pattern, address + 1, FNM_CASEFOLD) == 0);
}

bool place_matches(const char *pattern, const char *object, const char *syscall)
{
	struct wait_place place;

	if (object && finds(pattern, object))
		return true;
	while (place_next(&object, syscall, &place))
		if (finds(pattern, place.text))
			return true;
	return false;
}
