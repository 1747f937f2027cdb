// The functions on the nodes of libstdc++'s trees and lists, whose links its ABI fixes.
#include "models.h"

#include <stdbool.h>

// The header of a tree is red, and is the root's parent. Its own links lead to the root and to the
// first and last nodes.
enum { RED, BLACK };
enum { LEFT, RIGHT };
typedef struct Node {
  int colour;
  struct Node *parent, *child[2];
} Node;

static inline Node *outermost(Node *node, int side) {
  while (node->child[side])
    node = node->child[side];
  return node;
}

static inline Node *next(Node *node) {
  if (node->child[RIGHT])
    return outermost(node->child[RIGHT], LEFT);
  Node *above = node->parent;
  for (; above->child[RIGHT] == node; above = node->parent)
    node = above;
  // From the last node, the way up passes the header if the root has no right child.
  return node->child[RIGHT] == above ? node : above;
}

static inline Node *previous(Node *node) {
  if (node->colour == RED && node->parent->parent == node)
    return node->child[RIGHT];
  if (node->child[LEFT])
    return outermost(node->child[LEFT], RIGHT);
  while (node->parent->child[LEFT] == node)
    node = node->parent;
  return node->parent;
}

MODEL(Node *, _ZSt18_Rb_tree_incrementPSt18_Rb_tree_node_base, Node *node) { return next(node); }
MODEL(Node *, _ZSt18_Rb_tree_incrementPKSt18_Rb_tree_node_base, Node *node) { return next(node); }
MODEL(Node *, _ZSt18_Rb_tree_decrementPSt18_Rb_tree_node_base, Node *node) {
  return previous(node);
}
MODEL(Node *, _ZSt18_Rb_tree_decrementPKSt18_Rb_tree_node_base, Node *node) {
  return previous(node);
}

static inline bool is_red(const Node *node) { return node && node->colour == RED; }
static inline int side_of(const Node *node) { return node->parent->child[RIGHT] == node; }

static inline void replace(Node *old, Node *heir, Node *header) {
  if (heir)
    heir->parent = old->parent;
  if (header->parent == old)
    header->parent = heir;
  else
    old->parent->child[side_of(old)] = heir;
}

static inline void attach(Node *parent, int side, Node *node) {
  parent->child[side] = node;
  if (node)
    node->parent = parent;
}

// The node sinks to that side, and its other child takes its place.
static inline void rotate(Node *node, int side, Node *header) {
  Node *risen = node->child[!side];
  attach(node, !side, risen->child[side]);
  replace(node, risen, header);
  attach(risen, side, node);
}

MODEL(void, _ZSt29_Rb_tree_insert_and_rebalancebPSt18_Rb_tree_node_baseS0_RS_, bool goes_left,
      Node *node, Node *parent, Node *header) {
  int side = goes_left ? LEFT : RIGHT;
  *node = (Node){RED, parent};
  if (parent == header) {
    header->parent = header->child[LEFT] = header->child[RIGHT] = node;
  } else {
    parent->child[side] = node;
    if (header->child[side] == parent)
      header->child[side] = node;
  }
  while (node != header->parent && (parent = node->parent)->colour == RED) {
    Node *top = parent->parent;
    side = side_of(parent);
    top->colour = RED;
    if (is_red(top->child[!side])) {
      top->child[LEFT]->colour = top->child[RIGHT]->colour = BLACK;
      node = top;
      continue;
    }
    if (side_of(node) != side)
      rotate(parent, side, header);
    top->child[side]->colour = BLACK;
    rotate(top, !side, header);
    break;
  }
  header->parent->colour = BLACK;
}

// The paths through that child of the parent have one black node too few.
static inline void make_up_for_black(Node *parent, int side, Node *header) {
  for (; parent != header; side = side_of(parent), parent = parent->parent) {
    if (is_red(parent->child[side])) {
      parent->child[side]->colour = BLACK;
      return;
    }
    Node *sibling = parent->child[!side];
    if (sibling->colour == RED) {
      sibling->colour = BLACK;
      parent->colour = RED;
      rotate(parent, side, header);
      sibling = parent->child[!side];
    }
    sibling->colour = RED;
    if (!is_red(sibling->child[LEFT]) && !is_red(sibling->child[RIGHT]))
      continue;
    if (!is_red(sibling->child[!side]))
      rotate(sibling, !side, header);
    sibling = parent->child[!side];
    sibling->colour = parent->colour;
    parent->colour = sibling->child[!side]->colour = BLACK;
    rotate(parent, side, header);
    return;
  }
}

MODEL(Node *, _ZSt28_Rb_tree_rebalance_for_erasePSt18_Rb_tree_node_baseRS_, Node *node,
      Node *header) {
  // A node with two children gives its place to its successor, which has at most one.
  Node *cut = node->child[LEFT] && node->child[RIGHT] ? outermost(node->child[RIGHT], LEFT) : node;
  Node *parent = cut->parent == node ? cut : cut->parent;
  int side = side_of(cut), colour = cut->colour;
  replace(cut, cut->child[cut->child[LEFT] ? LEFT : RIGHT], header);
  if (cut != node) {
    replace(node, cut, header);
    attach(cut, LEFT, node->child[LEFT]);
    attach(cut, RIGHT, node->child[RIGHT]);
    cut->colour = node->colour;
  }
  if (colour == BLACK)
    make_up_for_black(parent, side, header);
  Node *root = header->parent;
  if (root)
    root->colour = BLACK;
  for (side = LEFT; side <= RIGHT; ++side)
    if (header->child[side] == node)
      header->child[side] = root ? outermost(root, side) : header;
  return node;
}

typedef struct Link {
  struct Link *next, *previous;
} Link;

static inline void join(Link *first, Link *second) {
  first->next = second;
  second->previous = first;
}

MODEL(void, _ZNSt8__detail15_List_node_base7_M_hookEPS0_, Link *link, Link *behind) {
  join(behind->previous, link);
  join(link, behind);
}

MODEL(void, _ZNSt8__detail15_List_node_base9_M_unhookEv, Link *link) {
  join(link->previous, link->next);
}

MODEL(void, _ZNSt8__detail15_List_node_base11_M_transferEPS0_S1_, Link *behind, Link *first,
      Link *end) {
  if (behind == end)
    return;
  Link *last = end->previous;
  join(first->previous, end);
  join(behind->previous, first);
  join(last, behind);
}
