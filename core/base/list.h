/* An intrusive ring. The head is a link of its own. */
#ifndef KILN_BASE_LIST_H
#define KILN_BASE_LIST_H

struct link {
    struct link *previous, *next;
};

static inline void list_init(struct link *head) { *head = (struct link){head, head}; }

/* Puts `link` before `place`: before the head is at the end. */
static inline void list_insert(struct link *place, struct link *link) {
    *link = (struct link){place->previous, place};
    place->previous->next = link;
    place->previous = link;
}

static inline void list_remove(struct link *link) {
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

#endif
