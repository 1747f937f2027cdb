void NAME(int *a) {
  for (int i = 0; i < 9; i++)
    a[i] = i;
#if SECOND
  for (int i = 0; i < 9; i++)
    a[i] = i;
#endif
}
