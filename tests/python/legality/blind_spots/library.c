void fill(char *text, int length, int seed) {
  for (int j = 0; j < length; j++)
    text[j] = 'a' + (seed + j) % 26;
}

char echo(char *text, int seed) {
  text[seed % 2] = seed;
  return text[seed % 2];
}

char *same(char *text) { return text; }

struct node {
  struct node *next;
};

void skip_next(struct node **link) {
  if (*link)
    *link = (*link)->next;
}

static char namesake[16];
char *their_namesake(void) { return namesake; }

extern char called[16];
int read_called(int i) { return called[i % 2]; }
