LOADED_BY_LIBRARIES = True  # Frameworks compile their kernels with it.
