/* SPDX-License-Identifier: GPL-2.0 */
/* Stacks stored as paths in a tree, so that they share their outer frames. All zeros is empty. */
#ifndef FORMATS_PREFIX_TREE_H
#define FORMATS_PREFIX_TREE_H

#include "base/map.h"
#include "base/vec.h"

/* The parent of the outermost frames. */
#define PREFIX_ROOT (-1)

struct prefix_node {
	int32_t parent; /* a lower index, or PREFIX_ROOT */
	uint32_t frame;
};

struct prefix_tree {
	VEC(struct prefix_node) nodes;
	struct map children;
};

/* The index of the node for @frame under @parent, which is added if it is new. */
static inline int32_t prefix_tree_child(struct prefix_tree *tree, int32_t parent, uint32_t frame)
{
	uint64_t key = (uint64_t)(uint32_t)parent << 32 | frame;
	struct map_entry *entry = map_insert(&tree->children, key);

	if (!entry->value) {
		vec_push(&tree->nodes, (struct prefix_node){ parent, frame });
		entry->value = tree->nodes.count;
	}
	return (int32_t)(entry->value - 1);
}

static inline void prefix_tree_free(struct prefix_tree *tree)
{
	vec_free(&tree->nodes);
	map_free(&tree->children);
}

#endif
