// SPDX-License-Identifier: GPL-2.0
#include "ring/wait_object.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

#define ENDPOINT_SIZE (INET6_ADDRSTRLEN + sizeof("[]:65535"))

static const char *internet_protocol(const struct wts_object *socket)
{
	if (socket->type == SOCK_RAW)
		return "raw";
	switch (socket->protocol) {
	case IPPROTO_TCP:
		return "tcp";
	case IPPROTO_MPTCP:
		return "mptcp";
	case IPPROTO_UDP:
		return "udp";
	case IPPROTO_SCTP:
		return "sctp";
	case IPPROTO_ICMP:
	case IPPROTO_ICMPV6:
		return "icmp";
	default:
		return "inet";
	}
}

static void format_endpoint(char text[ENDPOINT_SIZE], int family, const uint8_t address[16],
			    unsigned int port)
{
	static const uint8_t mapped_prefix[12] = { [10] = 0xff, [11] = 0xff };
	char host[INET6_ADDRSTRLEN];

	/* An IPv4 client of a dual-stack server should read the same at both ends. */
	if (family == AF_INET6 && !memcmp(address, mapped_prefix, sizeof(mapped_prefix))) {
		family = AF_INET;
		address += sizeof(mapped_prefix);
	}
	inet_ntop(family, address, host, sizeof(host));
	snprintf(text, ENDPOINT_SIZE, family == AF_INET6 ? "[%s]:%u" : "%s:%u", host, port);
}

static char *internet_text(const struct wts_object *socket)
{
	char local[ENDPOINT_SIZE], remote[ENDPOINT_SIZE];

	format_endpoint(local, socket->family, socket->local, socket->local_port);
	if (!socket->remote_port)
		return xasprintf("%s %s", internet_protocol(socket), local);
	format_endpoint(remote, socket->family, socket->remote, socket->remote_port);
	return xasprintf("%s %s->%s", internet_protocol(socket), local, remote);
}

static char *socket_text(const struct wts_object *socket)
{
	switch (socket->family) {
	case AF_INET:
	case AF_INET6:
		return internet_text(socket);
	case AF_UNIX:
		if (socket->text[0])
			return xasprintf("unix %s", socket->text);
		return xasprintf("unix socket:[%llu]", socket->id);
	case AF_NETLINK:
		return xasprintf("netlink socket:[%llu]", socket->id);
	case AF_PACKET:
		return xasprintf("packet socket:[%llu]", socket->id);
	default:
		return xasprintf("socket:[%llu]", socket->id);
	}
}

char *wait_object_text(const struct wts_object *object)
{
	if (object->kind == WTS_OBJECT_SOCKET)
		return socket_text(object);
	if (object->kind == WTS_OBJECT_FUTEX)
		return xasprintf("futex 0x%llx", object->id);
	if (object->text[0])
		return xstrdup(object->text);
	if (object->kind == WTS_OBJECT_PIPE)
		return xasprintf("pipe:[%llu]", object->id);
	return xasprintf("fd %d", object->fd);
}

const struct wts_object *wait_object_next(const struct wts_object *first, size_t size,
					  const struct wts_object *object)
{
	size_t at = (size_t)(object->text - (const char *)first) + strlen(object->text) + 1;

	at = (at + 7) & ~(size_t)7;
	object = (const void *)((const char *)first + at);
	at += offsetof(struct wts_object, text);
	return at < size && memchr(object->text, '\0', size - at) ? object : NULL;
}

char *wait_objects_text(const struct wts_object *first, size_t size)
{
	const struct wts_object *object = first;
	char *text = wait_object_text(first);

	for (int i = 0; i < WTS_MAX_POLLED && (object = wait_object_next(first, size, object));
	     i++) {
		AUTO_FREE char *earlier = text;
		AUTO_FREE char *next = wait_object_text(object);

		text = xasprintf("%s + %s", earlier, next);
	}
	return text;
}
