// SPDX-License-Identifier: GPL-2.0
#include "cli/top_screen.h"

#include <curses.h>
#include <inttypes.h>
#include <locale.h>
#include <sys/param.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <wchar.h>

#include "base/memory.h"

#define ESCAPE 27
#define ESCAPE_DELAY_MS 50
#define IDS_WIDTH 14
#define LEAST_NAME_WIDTH 16
#define LEAST_HEIGHT_FOR_DETAILS 12

struct top_screen {
	SCREEN *terminal;
	locale_t locale;
	struct top_table *table, *newer; /* NULL before the first; the second waits out a pause */
	bool is_paused;
	bool has_chosen; /* else the busiest row is selected, whichever that is */
	bool only_details;
	unsigned int states; /* a bit for each that has a column. None goes again. */
	int selected, first_row, first_detail;
	int page; /* how many rows or details there was room for */
};

int top_screen_check(struct error *err)
{
	const char *type = getenv("TERM");
	bool can_move;
	int found;

	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return error_set(
			err,
			"--top needs a terminal; with ssh add -t, or use --every 1s --format report");
	can_move = setupterm(NULL, STDOUT_FILENO, &found) == OK && cursor_address;
	if (cur_term)
		del_curterm(cur_term);
	if (!can_move)
		return error_set(err,
				 "--top cannot draw on a terminal of type '%.40s'; try TERM=xterm",
				 type ? type : "");
	return 0;
}

struct top_screen *top_screen_open(void)
{
	/* For this thread alone: filters and outputs must not depend on the locale. */
	struct top_screen screen = { .locale = newlocale(LC_CTYPE_MASK, "", NULL),
				     .states = 1u << STATE_RUNNING | 1u << STATE_SLEEPING };
	struct termios modes;

	uselocale(screen.locale);
	screen.terminal = newterm(NULL, stdout, stdin);
	if (!screen.terminal)
		return NULL;
	cbreak();
	noecho();
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	curs_set(0);
	/* Ctrl-\ would end wtread with the terminal in this state. */
	if (!tcgetattr(STDOUT_FILENO, &modes)) {
		modes.c_cc[VQUIT] = _POSIX_VDISABLE;
		tcsetattr(STDOUT_FILENO, TCSANOW, &modes);
		def_prog_mode();
	}
	return xmemdup(&screen, sizeof(screen));
}

void top_screen_close(struct top_screen *screen)
{
	if (!screen)
		return;
	endwin();
	delscreen(screen->terminal);
	uselocale(LC_GLOBAL_LOCALE);
	if (screen->locale)
		freelocale(screen->locale);
	top_table_destroy(screen->table);
	top_table_destroy(screen->newer);
	free(screen);
}

/* As much of @text's first line as fits, then blanks. What the locale cannot show becomes '?'. */
static void put(int y, int x, int width, const char *text)
{
	int end = MIN(x + width, COLS);

	if (move(y, x) == ERR)
		return;
	while (x < end && *text && *text != '\n') {
		mbstate_t state = {};
		size_t length = 1;
		wchar_t character;
		int cells = -1;

		while ((text[length] & 0xc0) == 0x80)
			length++;
		if (mbrtowc(&character, text, length, &state) == length)
			cells = wcwidth(character);
		if (x + cells > end)
			break;
		addnwstr(cells < 0 ? L"?" : &character, 1);
		x += abs(cells);
		text += length;
	}
	for (; x < end; x++)
		addch(' ');
}

static const char *next_line(const char *text)
{
	text += strcspn(text, "\n");
	return text + (*text == '\n');
}

static const char *column_name(enum thread_state state)
{
	return state == STATE_UNINTERRUPTIBLE ? "unint." : state_name(state);
}

/* Without @row, the columns' names. A state's cell is the mean number of threads in it. */
static void draw_row(const struct top_screen *screen, int y, const struct top_row *row)
{
	char cells[IDS_WIDTH + 24 * STATE_COUNT] = "    pid thrds ";
	int used = IDS_WIDTH, name_width;

	if (row && row->is_pool)
		used = snprintf(cells, sizeof(cells), "%13" PRIu64 " ", row->threads);
	else if (row)
		used = snprintf(cells, sizeof(cells), "%7" PRIu32 " %5" PRIu64 " ", row->pid,
				row->threads);
	for (int state = 0; state < STATE_COUNT; state++) {
		int width = (int)strlen(column_name(state));
		double mean =
			row ? (double)row->state_ticks[state] / (double)screen->table->ticks : 0;

		if (!(screen->states & 1u << state))
			continue;
		if (row && row->state_ticks[state])
			used += snprintf(cells + used, sizeof(cells) - used, "%*.*f ", width,
					 mean < 9.995 ? 2 : 0, mean);
		else
			used += snprintf(cells + used, sizeof(cells) - used, "%*s ", width,
					 row ? "-" : column_name(state));
	}
	/* In a narrow window the last states give way to the name. */
	used = MAX(MIN(used + 1, COLS - LEAST_NAME_WIDTH), 0);
	name_width = MAX((COLS - used) * 2 / 5, LEAST_NAME_WIDTH);
	put(y, 0, COLS, cells);
	if (row && row->is_pool)
		put(y, used, 2, "");
	put(y, used + (row && row->is_pool ? 2 : 0), COLS, row ? row->name : "process or pool");
	put(y, used + name_width, 1, "");
	put(y, used + name_width + 1, COLS, row ? row->wait : "commonest wait");
}

static void draw_rows(struct top_screen *screen, int y, int end)
{
	const struct top_table *table = screen->table;
	int count = (int)table->rows.count;

	attrset(A_BOLD);
	draw_row(screen, y++, NULL);
	screen->page = MAX(end - y, 1);
	screen->first_row = MIN(MIN(screen->first_row, screen->selected), count - screen->page);
	screen->first_row = MAX(MAX(screen->first_row, screen->selected - screen->page + 1), 0);
	for (int i = screen->first_row; i < count && y < end; i++) {
		if (i == screen->selected)
			attrset(A_REVERSE);
		else
			attrset(table->rows.items[i].woke ? A_NORMAL : A_DIM);
		draw_row(screen, y++, &table->rows.items[i]);
	}
	attrset(A_NORMAL);
	if (!count)
		put(y, 0, COLS, "No thread to show in this second.");
}

static void draw_details(struct top_screen *screen, int y, int end)
{
	const struct top_row *row = &screen->table->rows.items[screen->selected];
	AUTO_FREE char *title = xasprintf("%s%s%" PRIu32 "%s%s", row->is_pool ? row->name : "",
					  row->is_pool ? " in " : "Process ", row->pid,
					  row->is_pool ? "" : ": ", row->is_pool ? "" : row->name);
	int count = 0;

	attrset(A_BOLD | A_UNDERLINE);
	put(y++, 0, COLS, title);
	vec_for_each(piece, &row->details)
		for (const char *line = *piece; *line; line = next_line(line))
			count++;
	if (screen->only_details)
		screen->page = MAX(end - y, 1);
	screen->first_detail = MAX(MIN(screen->first_detail, count - (end - y)), 0);
	count = 0;
	vec_for_each(piece, &row->details) {
		for (const char *line = *piece; *line && y < end; line = next_line(line)) {
			attrset(*line == ' ' ? A_NORMAL : A_BOLD);
			if (count++ >= screen->first_detail)
				put(y++, 0, COLS, line);
		}
	}
	attrset(A_NORMAL);
}

static void draw_table(struct top_screen *screen)
{
	const struct top_table *table = screen->table;
	int y = 0, end = LINES - 1, split = end;

	for (const char *line = table->heading; *line && y < LINES / 4; line = next_line(line))
		put(y++, 0, COLS, line);
	if (screen->only_details)
		split = y;
	else if (LINES >= LEAST_HEIGHT_FOR_DETAILS && table->rows.count)
		split = y + 2 + MIN((int)table->rows.count, (end - y) / 2 - 1);
	if (split > y)
		draw_rows(screen, y, split < end ? split - 1 : end);
	if (split < end)
		draw_details(screen, split, end);
}

/* The same pool, or failing that its process, or else -1. */
static int find_row(const struct top_table *table, const struct top_row *old)
{
	int found = -1;

	vec_for_each(row, &table->rows)
		if (row->pid == old->pid &&
		    (!row->is_pool || (old->is_pool && !strcmp(row->name, old->name))))
			found = (int)(row - table->rows.items);
	return found;
}

static void turn_to_newer(struct top_screen *screen)
{
	struct top_table *table = screen->newer;
	int found = 0;

	if (screen->has_chosen && screen->table->rows.count)
		found = find_row(table, &screen->table->rows.items[screen->selected]);
	screen->only_details &= found >= 0 && table->rows.count;
	if (found < 0)
		found = MIN(screen->selected, (int)table->rows.count - 1);
	screen->selected = MAX(found, 0);
	top_table_destroy(screen->table);
	screen->table = table;
	screen->newer = NULL;
	for (int state = 0; state < STATE_COUNT; state++)
		screen->states |= table->state_ticks[state] ? 1u << state : 0;
}

void top_screen_draw(struct top_screen *screen, struct top_table *table)
{
	AUTO_FREE char *help = NULL;

	if (table) {
		top_table_destroy(screen->newer);
		screen->newer = table;
	}
	if (screen->newer && !screen->is_paused)
		turn_to_newer(screen);
	if (!screen->only_details)
		screen->first_detail = 0;
	erase();
	if (screen->table)
		draw_table(screen);
	else
		put(0, 0, COLS, "Sampling the first second...");
	help = xasprintf("%sq quit   Up, Down %s   Space %s", screen->is_paused ? "PAUSED   " : "",
			 screen->only_details ? "scroll   Enter back" : "select   Enter stacks",
			 screen->is_paused ? "go on" : "pause");
	attrset(A_REVERSE);
	put(LINES - 1, 0, COLS, help);
	attrset(A_NORMAL);
	refresh();
}

static int distance_of(const struct top_screen *screen, int key)
{
	switch (key) {
	case KEY_UP:
	case 'k':
		return -1;
	case KEY_DOWN:
	case 'j':
		return 1;
	case KEY_PPAGE:
		return -screen->page;
	case KEY_NPAGE:
		return screen->page;
	case KEY_HOME:
		return -INT16_MAX;
	case KEY_END:
		return INT16_MAX;
	default:
		return 0;
	}
}

static void take_key(struct top_screen *screen, int key)
{
	int count = screen->table ? (int)screen->table->rows.count : 0;
	int distance = distance_of(screen, key);
	bool enters = key == '\n' || key == '\r' || key == KEY_ENTER;

	if (key == ' ' && screen->table)
		screen->is_paused = !screen->is_paused;
	else if (key == CTRL('l'))
		clearok(curscr, true);
	else if (key == ESCAPE || key == KEY_LEFT || (enters && screen->only_details))
		screen->only_details = false;
	else if (count && (enters || key == KEY_RIGHT))
		screen->only_details = screen->has_chosen = true;
	else if (screen->only_details)
		screen->first_detail = MIN(MAX(screen->first_detail + distance, 0), INT16_MAX);
	else if (count && distance)
		screen->selected = MIN(MAX(screen->selected + distance, 0), count - 1);
	screen->has_chosen |= count && distance;
}

bool top_screen_take_keys(struct top_screen *screen)
{
	for (int key; (key = getch()) != ERR;) {
		if (key == 'q' || key == 'Q')
			return false;
		take_key(screen, key);
	}
	return true;
}
