// SPDX-License-Identifier: GPL-2.0
#include "base/moment.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "base/text.h"

#define BLANKS " \t\r\n"
#define DIGITS "0123456789"
#define DAY_SECONDS 86400L
#define LAST_SECOND ((time_t)(UINT64_MAX / NS_PER_SECOND) - 1)
#define MAX_LENGTH 4096

/* What "%s" gives from 2001 on. A shorter number is an offset, or a date or time in digits. */
#define EPOCH_DIGITS 10

struct shape {
	const char *format; /* for strptime() */
	size_t digits; /* if not 0, the number of digits that the text must start with */
};

static const struct shape date_shapes[] = {
	{ "%Y-%m-%d", 4 }, { "%Y/%m/%d", 4 }, { "%Y_%m_%d", 4 },  { "%Y.%m.%d", 4 },
	{ "%Y%m%d", 8 },   { "%Y%m%d", 12 },  { "%Y%m%d", 14 },	  { "%d/%b/%Y", 0 },
	{ "%d %b %Y", 0 }, { "%b %d %Y", 0 }, { "%b %d, %Y", 0 }, { "%b %d", 0 },
	{ "%d %b", 0 },	   { "", 0 },
};

static const struct shape time_shapes[] = {
	{ "%H:%M:%S", 0 }, { "%H:%M", 0 },    { "%H%M%S", 6 },	 { "%H%M", 4 },
	{ "%H-%M-%S", 2 }, { "%H.%M.%S", 2 }, { "%H_%M_%S", 2 }, { "%H-%M", 2 },
	{ "%H_%M", 2 },	   { "%H", 0 },	      { "", 0 },
};

static const char *skip(const char *text, const char *characters)
{
	return text + strspn(text, characters);
}

/* Moves *@text past @word, if that is next, in any case. */
static bool take_word(const char **text, const char *word)
{
	const char *at = skip(*text, BLANKS);
	size_t length = strlen(word);

	if (!length || strncasecmp(at, word, length) != 0 || isalpha((unsigned char)at[length]))
		return false;
	*text = at + length;
	return true;
}

static const char *take_shape(const char *text, const struct shape *shape, struct tm *fields)
{
	if (shape->digits && strspn(text, DIGITS) != shape->digits)
		return NULL;
	return strptime(text, shape->format, fields);
}

static const char *take_fraction(const char *text, uint64_t *ns)
{
	if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	text++;
	for (uint64_t scale = NS_PER_SECOND / 10; isdigit((unsigned char)*text); scale /= 10)
		*ns += scale * (*text++ - '0');
	return text;
}

static bool take_half_of_day(const char **text, struct tm *fields)
{
	bool is_late = fields->tm_hour >= 1 && fields->tm_hour <= 12 && take_word(text, "pm");

	if (!is_late && !(fields->tm_hour <= 12 && take_word(text, "am")))
		return false;
	fields->tm_hour = fields->tm_hour % 12 + 12 * is_late;
	return true;
}

/* A zone's name means something only if it is ours, where it tells summer time from winter time. */
static const char *take_zone(const char *text, struct moment_spec *moment)
{
	struct tm zone = {};
	const char *end;

	moment->has_zone = take_word(&text, "UTC") || take_word(&text, "GMT");
	end = strptime(text, " %z", &zone);
	if (!end && take_word(&text, "z"))
		end = text;
	if (end) {
		moment->has_zone = true;
		moment->zone_seconds = zone.tm_gmtoff;
		return end;
	}
	for (int summer = 0; summer < 2 && !moment->has_zone; summer++) {
		if (take_word(&text, tzname[summer])) {
			moment->fields.tm_isdst = summer;
			break;
		}
	}
	return text;
}

static bool take_time(const char *text, const struct shape *shape, struct moment_spec *moment)
{
	const char *end = take_shape(text, shape, &moment->fields);
	bool is_bare = !strcmp(shape->format, "%H") && !moment->has_day;

	if (!end || (!*shape->format && !moment->has_day))
		return false;
	if (strchr(shape->format, 'S'))
		end = take_fraction(end, &moment->ns);
	if (*shape->format && !take_half_of_day(&end, &moment->fields) && is_bare)
		return false;
	end = skip(take_zone(end, moment), BLANKS);
	/* As date(1) writes it. */
	if (moment->has_day && !moment->has_year && strspn(end, DIGITS) == 4) {
		end = strptime(end, "%Y", &moment->fields);
		moment->has_year = true;
	}
	return end && !*end;
}

static void set_day(struct moment_spec *moment, int days_from_today)
{
	time_t now = time(NULL);
	struct tm day;

	localtime_r(&now, &day);
	day.tm_mday += days_from_today;
	timegm(&day);
	moment->fields.tm_year = day.tm_year;
	moment->fields.tm_mon = day.tm_mon;
	moment->fields.tm_mday = day.tm_mday;
	moment->has_day = moment->has_year = true;
}

/* strptime() lets any month have 31 days. */
static bool is_real_day(const struct moment_spec *moment)
{
	struct tm day = { .tm_year = moment->has_year ? moment->fields.tm_year : 100,
			  .tm_mon = moment->fields.tm_mon,
			  .tm_mday = moment->fields.tm_mday };

	return !moment->has_day || (timegm(&day) >= 0 && day.tm_mday == moment->fields.tm_mday);
}

static bool parse_calendar(const char *text, struct moment_spec *moment)
{
	struct moment_spec start = { .kind = MOMENT_CALENDAR, .text = moment->text };
	const char *after_weekday = strptime(text, "%a", &(struct tm){});

	start.fields.tm_isdst = -1;
	if (take_word(&text, "today"))
		set_day(&start, 0);
	else if (take_word(&text, "yesterday"))
		set_day(&start, -1);
	else if (after_weekday && strpbrk(after_weekday, DIGITS))
		text = skip(after_weekday, BLANKS ",");
	for (size_t i = 0; i < ARRAY_SIZE(date_shapes); i++) {
		struct moment_spec dated = start;
		const char *rest = take_shape(text, &date_shapes[i], &dated.fields);

		dated.has_day |= *date_shapes[i].format != '\0';
		dated.has_year |= strchr(date_shapes[i].format, 'Y') != NULL;
		if (!rest || (after_weekday && !dated.has_day))
			continue;
		if (dated.has_day)
			rest = skip(rest, BLANKS "Tt_-:,./");
		for (size_t j = 0; j < ARRAY_SIZE(time_shapes); j++) {
			*moment = dated;
			if (take_time(rest, &time_shapes[j], moment) && is_real_day(moment))
				return true;
		}
	}
	return false;
}

static bool parse_time(const char *text, enum moment_kind kind, struct moment_spec *moment)
{
	struct error ignored;

	*moment = (struct moment_spec){ .kind = kind, .text = moment->text };
	return value_parse_time(text, &moment->ns, &ignored) == 0;
}

static bool parse_clock(const char *text, struct moment_spec *moment)
{
	if (strspn(text, DIGITS) == EPOCH_DIGITS && !*skip(text, DIGITS "."))
		return parse_time(text, MOMENT_EXACT, moment);
	return parse_calendar(text, moment);
}

/*
 * "api/wall-20261229-140300.1.wt": the longest end that is a time, once the endings are off.
 * Without an ending it must have a date, and start after a word, or any typing error would do.
 */
static bool parse_file_name(char *name, struct moment_spec *moment)
{
	bool has_ending = false;
	char *dot;

	while ((dot = strrchr(name, '.')) &&
	       (isalpha((unsigned char)dot[1]) || (has_ending && strlen(dot) == 2))) {
		*dot = '\0';
		has_ending = true;
	}
	if (!has_ending && (isdigit((unsigned char)*name) || strpbrk(name, BLANKS)))
		return false;
	for (const char *at = strpbrk(name, DIGITS); at; at = strpbrk(skip(at, DIGITS), DIGITS)) {
		/* What follows a date that is wrong must not pass for a time of any day. */
		bool is_dated = !fnmatch("20[0-9][0-9][-_.0-9][0-9][0-9]*", at, 0);

		if (parse_clock(at, moment))
			return has_ending || moment->has_day || moment->kind == MOMENT_EXACT;
		if (is_dated)
			break;
	}
	return false;
}

static bool parse_ago(char *text, struct moment_spec *moment)
{
	uint64_t now = clock_ns(CLOCK_REALTIME);
	char *ago = strcasestr(text, "ago");

	if (!strcasecmp(text, "now")) {
		parse_time("0", MOMENT_EXACT, moment);
	} else if (ago && !ago[3]) {
		*ago = '\0';
		if (!parse_time(text, MOMENT_EXACT, moment))
			return false;
	} else {
		return false;
	}
	moment->ns = now - MIN(moment->ns, now);
	return true;
}

static bool parse_trimmed(char *text, struct moment_spec *moment)
{
	size_t digits = strspn(text, DIGITS);

	if (*text == '+' || *text == '-')
		return parse_time(text + 1, *text == '+' ? MOMENT_AFTER_START : MOMENT_BEFORE_END,
				  moment);
	if (*text == '@')
		return parse_time(text + 1, MOMENT_EXACT, moment);
	/* A bare number is seconds, as everywhere, unless it is too long for that. */
	if (digits < 6 && parse_time(text, MOMENT_AFTER_START, moment))
		return true;
	return parse_clock(text, moment) ||
	       (text[digits] && parse_time(text, MOMENT_AFTER_START, moment)) ||
	       parse_ago(text, moment) || parse_file_name(text, moment);
}

int moment_parse(const char *text, struct moment_spec *moment, struct error *err)
{
	AUTO_FREE char *copy = xstrdup(skip(text, BLANKS "["));
	AUTO_FREE char *clean = text_clean(text);
	size_t length = strlen(copy);

	tzset();
	while (length && strchr(BLANKS "]", copy[length - 1]))
		copy[--length] = '\0';
	moment->text = text;
	if (length <= MAX_LENGTH && parse_trimmed(copy, moment))
		return 0;
	return error_set(
		err,
		"'%.100s' is not a point in time; write it like 14:03, 14:03:20, 2026-12-29T14:03:20+01:00, 6s (from the start) or -5m (from the end)",
		clean);
}

static void add_time(const struct moment_spec *moment, time_t seconds, moment_times *times)
{
	uint64_t ns = MIN(MAX(seconds, 0), LAST_SECOND) * NS_PER_SECOND + moment->ns;

	if (!times->count || ns > *vec_last(times))
		vec_push(times, ns);
}

/*
 * @naive is the time as if it were UTC. The zone may have had another offset a day before or after.
 */
static void add_times(const struct moment_spec *moment, time_t naive, moment_times *times)
{
	if (moment->has_zone) {
		add_time(moment, naive - moment->zone_seconds, times);
		return;
	}
	for (int days = -1; days <= 1; days += 2) {
		time_t probe = naive + days * DAY_SECONDS, seconds;
		struct tm near, local;

		localtime_r(&probe, &near);
		seconds = naive - near.tm_gmtoff;
		localtime_r(&seconds, &local);
		if (local.tm_gmtoff == near.tm_gmtoff &&
		    (moment->fields.tm_isdst < 0 || moment->fields.tm_isdst == local.tm_isdst))
			add_time(moment, seconds, times);
	}
}

static void add_calendar_times(const struct moment_spec *moment, uint64_t start, uint64_t end,
			       moment_times *times)
{
	struct tm fields = moment->fields;
	time_t margin = (moment->has_day ? 367 : 2) * DAY_SECONDS;

	if (moment->has_year) {
		add_times(moment, timegm(&fields), times);
		return;
	}
	for (time_t day = (time_t)(start / NS_PER_SECOND) - margin;
	     day <= (time_t)(end / NS_PER_SECOND) + margin; day += DAY_SECONDS) {
		gmtime_r(&day, &fields);
		if (moment->has_day && (fields.tm_mon != moment->fields.tm_mon ||
					fields.tm_mday != moment->fields.tm_mday))
			continue;
		fields.tm_hour = moment->fields.tm_hour;
		fields.tm_min = moment->fields.tm_min;
		fields.tm_sec = moment->fields.tm_sec;
		add_times(moment, timegm(&fields), times);
	}
}

void moment_candidates(const struct moment_spec *moment, uint64_t start, uint64_t end,
		       moment_times *times)
{
	if (moment->kind == MOMENT_AFTER_START)
		vec_push(times, start + MIN(moment->ns, UINT64_MAX - start));
	else if (moment->kind == MOMENT_BEFORE_END)
		vec_push(times, end - MIN(moment->ns, end));
	else if (moment->kind == MOMENT_EXACT)
		vec_push(times, moment->ns);
	else
		add_calendar_times(moment, start, end, times);
}

struct moment_text moment_show(uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_SECOND);
	struct moment_text shown = {};
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(shown.text, sizeof(shown.text), "%F %T %z", &local);
	return shown;
}
