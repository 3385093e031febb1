#pragma once

// On Linux, the libcu++ of CUDA 12 asks this which C library there is.
