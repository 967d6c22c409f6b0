"""The CAD library: a folder of models, prepared once into shards that the kernels read."""
