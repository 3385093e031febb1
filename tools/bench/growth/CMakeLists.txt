configure_file(growth.py ${kiln_BINARY_DIR}/bin/bench_growth COPYONLY)
