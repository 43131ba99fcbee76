"""The memory vectors: their encoder and file, the index of environment vectors, and unbinding."""
