extern char aliased[16], later[16];
void all(char *alias, int (*callback)(int)), search(void);
int read_called(int);

int main(void) {
  all(aliased, read_called);
  search();
}
