# Meant for ThreadSanitizer above all.
kiln_add_tests(concurrency)
add_dependencies(test_concurrency kiln_worker)
