int func_142(const char *, ...);
static double arr_587[num_872];
int main(void) {
  for (int var_826 = num_787; var_826 < num_872; var_826++)
    arr_587[var_826] = num_67 / (var_826 % num_266 + num_125);
  for (int var_826 = num_125; var_826 < num_512; var_826++)
    arr_587[var_826] += arr_587[var_826 - num_125];
  func_142(str_784, arr_587[num_465]);
}
