#pragma once

// C++ has `bool`, `true` and `false`.
#define __bool_true_false_are_defined 1
