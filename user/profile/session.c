// SPDX-License-Identifier: GPL-2.0
#include "profile/session.h"

#include "base/memory.h"
#include "base/values.h"

uint64_t session_ticks_to_ns(const struct session *session, uint64_t ticks)
{
	unsigned __int128 ns = (unsigned __int128)ticks * NS_PER_SECOND / session->frequency;

	return ns > UINT64_MAX ? UINT64_MAX : (uint64_t)ns;
}

uint64_t session_ns_to_ticks(const struct session *session, uint64_t ns)
{
	return ((unsigned __int128)ns * session->frequency + NS_PER_SECOND - 1) / NS_PER_SECOND;
}

static char *copy_text(const char *text)
{
	return xstrndup(text ? text : "", FEED_MAX_STRING);
}

void session_copy(struct session *copy, const struct session *session)
{
	struct label *labels = xcalloc(session->label_count, sizeof(*labels));

	for (size_t i = 0; i < session->label_count; i++) {
		labels[i].key = copy_text(session->labels[i].key);
		labels[i].value = copy_text(session->labels[i].value);
	}
	*copy = *session;
	copy->host = copy_text(session->host);
	copy->command = copy_text(session->command);
	copy->labels = labels;
}

void session_set_label(struct session *copy, const struct label *label)
{
	struct session old = *copy, changed = old;
	AUTO_FREE struct label *labels = xcalloc(old.label_count + 1, sizeof(*labels));

	changed.labels = labels;
	changed.label_count = 0;
	for (size_t i = 0; i < old.label_count; i++)
		if (strcmp(old.labels[i].key, label->key) != 0)
			labels[changed.label_count++] = old.labels[i];
	labels[changed.label_count++] = *label;
	session_copy(copy, &changed);
	session_free(&old);
}

void session_free(struct session *copy)
{
	for (size_t i = 0; i < copy->label_count; i++) {
		free((char *)copy->labels[i].key);
		free((char *)copy->labels[i].value);
	}
	free((struct label *)copy->labels);
	free((char *)copy->host);
	free((char *)copy->command);
	*copy = (struct session){};
}
