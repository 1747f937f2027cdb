// Included ahead of options.c, which takes this back.
#pragma STDC FP_CONTRACT OFF
