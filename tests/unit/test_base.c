// SPDX-License-Identifier: GPL-2.0
#include "base/cursor.h"
#include "base/intern.h"
#include "base/map.h"
#include "base/vec.h"
#include "support/unit.h"

#define KEYS 300

TEST(map_agrees_with_an_array)
{
	uint64_t model[KEYS] = {};
	unsigned int seed = 1;
	struct map map = {};
	size_t seen = 0;

	for (uint64_t step = 1; step < 50000; step++) {
		uint64_t key = rand_r(&seed) % KEYS;
		struct map_entry *entry = map_find(&map, key << 40);

		assert_int_equal(entry ? entry->value : 0, model[key]);
		if (rand_r(&seed) % 2) {
			map_insert(&map, key << 40)->value = model[key] = step;
		} else {
			assert_int_equal(map_remove(&map, key << 40), model[key] != 0);
			model[key] = 0;
		}
	}
	map_for_each(entry, &map) {
		assert_int_equal(entry->value, model[entry->key >> 40]);
		seen++;
	}
	assert_int_equal(seen, map.count);
	map_free(&map);
}

TEST(interned_strings_keep_their_id_and_place)
{
	VEC(const void *) places = {};
	struct intern table = {};
	char text[64];
	bool added;

	for (int pass = 0; pass < 2; pass++) {
		for (int i = 0; i < 5000; i++) {
			int size = snprintf(text, sizeof(text), "%*d", i % 40, i);

			assert_int_equal(intern_add(&table, text, size, &added), i);
			assert_int_equal(added, !pass);
			assert_string_equal(intern_data(&table, i), text);
			vec_push(&places, intern_data(&table, i));
			assert_ptr_equal(places.items[i], intern_data(&table, i));
		}
	}
	intern_free(&table);
	vec_free(&places);
}

TEST(cursor_failure_sticks)
{
	static const uint8_t bytes[] = { 0xe5, 0x8e, 0x26, 0x7f, 'h', 'i', 0, 1, 2 };
	struct cursor cursor = cursor_over(bytes, sizeof(bytes));

	assert_int_equal(cursor_uleb(&cursor), 624485);
	assert_int_equal(cursor_sleb(&cursor), -1);
	assert_string_equal(cursor_string(&cursor), "hi");
	assert_false(cursor.failed);
	assert_int_equal(cursor_u32(&cursor), 0);
	assert_int_equal(cursor_u8(&cursor), 0);
	assert_true(cursor.failed);
}
