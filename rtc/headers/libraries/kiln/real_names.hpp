// No guard. Eigen and GLM undefine these, so libcu++ would have some of its parts under each name.
#undef isfinite
#undef isinf
#undef isnan
#undef signbit
