/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A growing array. All zeros is empty. Growth moves the items, so pointers into it do not
 * outlive a push. The macros evaluate their vector more than once.
 *
 *	VEC(int) numbers = {};
 *	vec_push(&numbers, 7);
 *	vec_for_each(number, &numbers)
 *		sum += *number;
 *	vec_free(&numbers);
 */
#ifndef WT_BASE_VEC_H
#define WT_BASE_VEC_H

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define VEC(type)                    \
	struct {                     \
		typeof(type) *items; \
		size_t count;        \
		size_t capacity;     \
	}

/* Returns items, moved to hold at least wanted of them. */
void *vec_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
	__attribute__((returns_nonnull));

#define vec_item_size(vec) sizeof(typeof(*(vec)->items))

#define vec_reserve(vec, wanted)                                 \
	((void)(((wanted) > (vec)->capacity || !(vec)->items) && \
		((vec)->items =                                  \
			 vec_grow((vec)->items, &(vec)->capacity, (wanted), vec_item_size(vec)))))

#define vec_push(vec, ...)                                        \
	({                                                        \
		typeof(*(vec)->items) vec_pushed = (__VA_ARGS__); \
		vec_reserve(vec, (vec)->count + 1);               \
		(vec)->items[(vec)->count++] = vec_pushed;        \
		(void)0;                                          \
	})

/* Appends n zeroed items and returns the first. */
#define vec_extend(vec, n)                                                              \
	({                                                                              \
		size_t vec_added = (n);                                                 \
		vec_reserve(vec, (vec)->count + vec_added);                             \
		memset((vec)->items + (vec)->count, 0, vec_added * vec_item_size(vec)); \
		(vec)->count += vec_added;                                              \
		(vec)->items + (vec)->count - vec_added;                                \
	})

#define vec_append(vec, source, n)                                    \
	({                                                            \
		size_t vec_added = (n);                               \
		vec_reserve(vec, (vec)->count + vec_added);           \
		if (vec_added)                                        \
			memcpy((vec)->items + (vec)->count, (source), \
			       vec_added * vec_item_size(vec));       \
		(vec)->count += vec_added;                            \
		(void)0;                                              \
	})

/* A pointer to the item at @index. Zeroed items are appended until there is one. */
#define vec_at(vec, index)                                 \
	((index) < (vec)->count ? (vec)->items + (index) : \
				  (vec_extend(vec, (index) + 1 - (vec)->count), vec_last(vec)))

/* A pointer to the last item. There must be one. */
#define vec_last(vec) ((vec)->items + (vec)->count - 1)

/* Declares item, a pointer. */
#define vec_for_each(item, vec)                            \
	for (typeof(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

/* qsort() does not accept the NULL of an empty vector. */
#define vec_sort(vec, compare) \
	((vec)->count ? qsort((vec)->items, (vec)->count, vec_item_size(vec), compare) : (void)0)

/* For a comparison function. Chain several with "?:". */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A binary search: the first index from @first to @end whose @field is above @key, or @end. */
#define vec_first_above(vec, first, end, field, key)                  \
	({                                                            \
		size_t vec_low = (first), vec_high = (end);           \
		while (vec_low < vec_high) {                          \
			size_t vec_middle = (vec_low + vec_high) / 2; \
			if ((vec)->items[vec_middle].field > (key))   \
				vec_high = vec_middle;                \
			else                                          \
				vec_low = vec_middle + 1;             \
		}                                                     \
		vec_low;                                              \
	})

#define vec_free(vec) \
	(free((vec)->items), (vec)->items = NULL, (void)((vec)->count = (vec)->capacity = 0))

#endif
