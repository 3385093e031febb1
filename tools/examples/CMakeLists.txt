# attached, cuda_application, track_fit and tracker/attached are projects of their own, because they need nvcc.
add_subdirectory(clusters)
add_subdirectory(cooperative)
add_subdirectory(macro_kernel)
add_subdirectory(tracker)
