# attached, cuda_application and track_fit are projects of their own, because they need nvcc.
add_subdirectory(clusters)
add_subdirectory(cooperative)
add_subdirectory(macro_kernel)
add_subdirectory(tracker)
