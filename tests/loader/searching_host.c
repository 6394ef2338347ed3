// Prints whether the process is privileged, and then the names of the plugins that it finds.
#include <stdio.h>
#include <sys/auxv.h>

#include "loader/loader.h"

int main(void) {
  puts(getauxval(AT_SECURE) ? "privileged" : "ordinary");
  TenonDiscovery* discovery = NULL;
  if (TenonDiscover(&discovery) != NULL) return 1;
  for (size_t i = 0; TenonDiscoveryPlugin(discovery, i) != NULL; ++i) {
    puts(TenonDiscoveryPlugin(discovery, i)->name);
  }
  TenonDiscoveryDestroy(discovery);
  return 0;
}
