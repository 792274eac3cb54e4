// SPDX-License-Identifier: GPL-2.0
/* Stands for "./app" and "./db" in the manual's examples. examples.sh knows its calls. */
#include <stdlib.h>
#include <sys/sdt.h>

struct node {
	int key;
	struct node *below[2];
};

static struct node *root;

__attribute__((noipa)) struct node *btree_find(struct node *node, int key)
{
	while (node && node->key != key)
		node = node->below[key > node->key];
	return node;
}

__attribute__((noipa)) void btree_insert(struct node **link, int key)
{
	while (*link)
		link = &(*link)->below[key > (*link)->key];
	*link = malloc(sizeof(**link) + (key % 10 ? 0 : 8192));
	if (!*link)
		abort();
	**link = (struct node){ .key = key };
	STAP_PROBE1(btree, insert, key);
}

int main(void)
{
	for (int i = 0; i < 100; i++) {
		if (!btree_find(root, i * 37 % 50))
			btree_insert(&root, i * 37 % 50);
	}
	return 0;
}
