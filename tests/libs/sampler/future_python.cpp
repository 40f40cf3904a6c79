// Exports what a Python 3.99 would, and waits.
#include <unistd.h>

extern "C" {
extern const unsigned long Py_Version = 0x036300f0;
const char* Py_GetVersion() { return "3.99.0"; }
}

int main() { pause(); }
